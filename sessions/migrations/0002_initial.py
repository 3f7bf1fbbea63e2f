import django.db.models.deletion
import django.db.models.functions.comparison
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("agent_sessions", "0001_initial"),
        ("bots", "0001_initial"),
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.AddField(
            model_name="budget",
            name="bot",
            field=models.ForeignKey(
                blank=True,
                help_text="Count only this bot. Empty counts all of the tenant's.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="budgets",
                to="bots.bot",
            ),
        ),
        migrations.AddField(
            model_name="budget",
            name="person",
            field=models.ForeignKey(
                blank=True,
                help_text="Count only this person. Empty counts everyone together.",
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="budgets",
                to="access.person",
            ),
        ),
        migrations.AddField(
            model_name="budget",
            name="tenant",
            field=models.ForeignKey(
                help_text="Whose spending is limited.",
                on_delete=django.db.models.deletion.CASCADE,
                related_name="budgets",
                to="access.tenant",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="bot",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="sessions",
                to="bots.bot",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="node",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="core.node",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sessions",
                to="access.tenant",
            ),
        ),
        migrations.AddField(
            model_name="errand",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="errands",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="session",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="approvals",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="tally",
            name="tenant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="access.tenant",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="person",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="turns",
                to="access.person",
            ),
        ),
        migrations.AddField(
            model_name="turn",
            name="session",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="turns",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="step",
            name="turn",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="steps",
                to="agent_sessions.turn",
            ),
        ),
        migrations.AddField(
            model_name="attachment",
            name="turn",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="attachments",
                to="agent_sessions.turn",
            ),
        ),
        migrations.AddField(
            model_name="approval",
            name="turn",
            field=models.ForeignKey(
                null=True,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="approvals",
                to="agent_sessions.turn",
            ),
        ),
        migrations.AddField(
            model_name="usage",
            name="bot",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="bots.bot",
            ),
        ),
        migrations.AddField(
            model_name="usage",
            name="person",
            field=models.ForeignKey(
                db_constraint=False,
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="access.person",
            ),
        ),
        migrations.AddField(
            model_name="usage",
            name="session",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="agent_sessions.session",
            ),
        ),
        migrations.AddField(
            model_name="usage",
            name="tenant",
            field=models.ForeignKey(
                db_index=False,
                on_delete=django.db.models.deletion.CASCADE,
                related_name="+",
                to="access.tenant",
            ),
        ),
        migrations.AddField(
            model_name="usage",
            name="turn",
            field=models.ForeignKey(
                db_constraint=False,
                null=True,
                on_delete=django.db.models.deletion.DO_NOTHING,
                related_name="+",
                to="agent_sessions.turn",
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="credential",
            field=models.ForeignKey(
                blank=True,
                help_text="Empty uses the tenant's first key for this agent.",
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="workspaces",
                to="access.credential",
            ),
        ),
        migrations.AddField(
            model_name="workspace",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="workspaces",
                to="access.tenant",
            ),
        ),
        migrations.AddField(
            model_name="session",
            name="workspace",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="sessions",
                to="agent_sessions.workspace",
            ),
        ),
        migrations.AddConstraint(
            model_name="budget",
            constraint=models.UniqueConstraint(
                models.F("tenant"),
                django.db.models.functions.comparison.Coalesce(
                    "bot", 0, output_field=models.BigIntegerField()
                ),
                django.db.models.functions.comparison.Coalesce(
                    "person", 0, output_field=models.BigIntegerField()
                ),
                models.F("unit"),
                models.F("per"),
                models.F("autonomous"),
                name="one_budget",
                violation_error_message="There is such a budget already; change that one.",
            ),
        ),
        migrations.AddIndex(
            model_name="tally",
            index=models.Index(fields=["tenant", "facet", "day"], name="tallies_of_a_day"),
        ),
        migrations.AddConstraint(
            model_name="tally",
            constraint=models.UniqueConstraint(
                fields=("tenant", "facet", "key", "day", "autonomous"), name="one_tally"
            ),
        ),
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["session", "state"], name="turns_of_a_session"),
        ),
        migrations.AddConstraint(
            model_name="step",
            constraint=models.UniqueConstraint(fields=("turn", "key"), name="step_key"),
        ),
        migrations.AddIndex(
            model_name="usage",
            index=models.Index(fields=["tenant", "day"], name="usage_of_a_day"),
        ),
        migrations.AddConstraint(
            model_name="workspace",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="workspace_name"),
        ),
        migrations.AddIndex(
            model_name="session",
            index=models.Index(fields=["bot", "address"], name="sessions_of_a_chat"),
        ),
    ]
