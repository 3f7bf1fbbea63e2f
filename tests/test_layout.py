from pathlib import Path

from django.core.management import call_command

ROOT = Path(__file__).resolve().parents[1]


def test_it_leaves_the_standard_librarys_platform_module_alone():
    assert not (ROOT / "platform/__init__.py").exists()


def test_it_has_a_migration_for_every_model_change(db):
    call_command("makemigrations", check=True, dry_run=True, verbosity=0)
