import django.db.models.deletion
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
        migrations.AddIndex(
            model_name="turn",
            index=models.Index(fields=["session", "state"], name="turns_of_a_session"),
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
