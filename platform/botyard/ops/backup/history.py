"""The schema as it stood after a given set of migrations."""

from django.core.management.color import no_style
from django.db import connection
from django.db.migrations import Migration
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.recorder import MigrationRecorder
from django.db.migrations.state import ProjectState
from django.db.models import Model

from botyard import schema


def models_at(migrations: schema.Migrations) -> dict[str, type[Model]]:
    """By the names of their tables."""
    state = ProjectState()
    for migration, _ in _plan(MigrationExecutor(connection), migrations):
        migration.mutate_state(state, preserve=False)
    return {
        model._meta.db_table: model
        for model in state.apps.get_models(include_auto_created=True)
        if model._meta.managed and not model._meta.proxy
    }


def reset_to(migrations: schema.Migrations) -> dict[str, type[Model]]:
    """Leave the database with that schema and no rows. Tables that are not ours stay."""
    if (present := schema.applied()) != migrations:
        cascade = " CASCADE" if connection.vendor == "postgresql" else ""
        with connection.cursor() as cursor:
            for table in models_at(present):
                cursor.execute(f"DROP TABLE {connection.ops.quote_name(table)}{cascade}")
        MigrationRecorder(connection).flush()
        executor = MigrationExecutor(connection)
        executor.migrate([], _plan(executor, migrations))
    models = models_at(migrations)
    connection.ops.execute_sql_flush(connection.ops.sql_flush(no_style(), list(models)))
    return models


def _plan(executor: MigrationExecutor, wanted: schema.Migrations) -> list[tuple[Migration, bool]]:
    everything = executor.migration_plan(executor.loader.graph.leaf_nodes(), clean_start=True)
    return [step for step in everything if (step[0].app_label, step[0].name) in wanted]
