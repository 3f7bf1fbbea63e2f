import django.core.validators
import django.db.models.deletion
from django.db import migrations, models

import botyard.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("access", "0001_initial"),
        ("agent_sessions", "0001_initial"),
        ("core", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="Bot",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "name",
                    models.CharField(
                        help_text="Your name for it, used in commands.",
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9][\\w.-]*\\Z",
                                "A name starts with a letter or digit, and may also hold dots, dashes and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "token",
                    botyard.core.fields.EncryptedTextField(
                        help_text="From @BotFather. Stored encrypted, never shown again."
                    ),
                ),
                (
                    "telegram_id",
                    models.BigIntegerField(
                        editable=False, unique=True, verbose_name="Telegram id"
                    ),
                ),
                ("username", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "mode",
                    models.CharField(
                        choices=[
                            ("awake", "Awake"),
                            ("asleep", "Asleep"),
                            ("locked", "Locked"),
                            ("paused", "Paused"),
                        ],
                        default="awake",
                        editable=False,
                        max_length=10,
                    ),
                ),
                (
                    "ack_reaction",
                    models.CharField(
                        blank=True,
                        help_text="A reaction, such as 👀, put on each message that is accepted.",
                        max_length=16,
                        verbose_name="acknowledge with",
                    ),
                ),
                (
                    "threading",
                    models.CharField(
                        choices=[
                            ("groups", "In groups"),
                            ("first", "Everywhere"),
                            ("all", "Everywhere, in every part of a long answer"),
                            ("off", "Never"),
                        ],
                        default="groups",
                        help_text="Where an answer is sent as a reply to the message that asked for it.",
                        max_length=10,
                        verbose_name="quote the request",
                    ),
                ),
                (
                    "fresh_after_hours",
                    models.PositiveIntegerField(
                        default=24,
                        help_text="Idle hours after which a chat starts a new session. 0 means never.",
                        verbose_name="new session after",
                    ),
                ),
                (
                    "revision",
                    models.PositiveIntegerField(
                        default=0,
                        editable=False,
                        help_text="Raised to make its node start it afresh.",
                    ),
                ),
                ("offset", models.BigIntegerField(editable=False, null=True)),
                ("menu_digest", models.CharField(blank=True, editable=False, max_length=64)),
                (
                    "polled_at",
                    models.DateTimeField(editable=False, null=True, verbose_name="last good poll"),
                ),
                ("problem", models.TextField(blank=True, editable=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "node",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="core.node",
                    ),
                ),
                (
                    "policy",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="bot",
                        to="access.policy",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="bots",
                        to="access.tenant",
                    ),
                ),
                (
                    "workspaces",
                    models.ManyToManyField(
                        blank=True,
                        help_text="Those that owners may switch a chat to with /workspace.",
                        related_name="+",
                        to="agent_sessions.workspace",
                        verbose_name="other workspaces",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Chat",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("chat_id", models.BigIntegerField(verbose_name="chat id")),
                ("thread_id", models.BigIntegerField(default=0, verbose_name="topic id")),
                ("title", models.CharField(blank=True, max_length=255)),
                ("problem", models.TextField(blank=True, editable=False)),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="chats",
                        to="bots.bot",
                    ),
                ),
                (
                    "session",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agent_sessions.session",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        blank=True,
                        help_text="Empty follows the bot's connection.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agent_sessions.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Claim",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "bot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claim",
                        to="bots.bot",
                    ),
                ),
                (
                    "workspace",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="agent_sessions.workspace",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Incoming",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("update_id", models.BigIntegerField()),
                ("chat_id", models.BigIntegerField()),
                ("payload", models.JSONField()),
                (
                    "state",
                    models.CharField(
                        choices=[("waiting", "Waiting"), ("held", "Held"), ("done", "Done")],
                        default="done",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="inbox",
                        to="bots.bot",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Outgoing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("chat_id", models.BigIntegerField()),
                ("thread_id", models.BigIntegerField(default=0)),
                ("method", models.CharField(default="sendMessage", max_length=40)),
                ("params", models.JSONField()),
                ("file_name", models.CharField(blank=True, max_length=255)),
                ("file", models.BinaryField(null=True)),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="Names a message that is edited.", max_length=100
                    ),
                ),
                (
                    "final",
                    models.BooleanField(default=True, help_text="No preview may overwrite it."),
                ),
                ("version", models.PositiveIntegerField(default=0)),
                (
                    "priority",
                    models.PositiveSmallIntegerField(
                        choices=[(0, "Urgent"), (1, "Normal"), (2, "Preview")], default=1
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("sent", "Sent"),
                            ("parked", "Parked"),
                            ("failed", "Failed"),
                        ],
                        default="pending",
                        max_length=10,
                    ),
                ),
                ("message_id", models.BigIntegerField(null=True)),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
                (
                    "bot",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="outbox",
                        to="bots.bot",
                    ),
                ),
            ],
        ),
        migrations.AddConstraint(
            model_name="bot",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="bot_name"),
        ),
        migrations.AddConstraint(
            model_name="chat",
            constraint=models.UniqueConstraint(
                fields=("bot", "chat_id", "thread_id"), name="one_chat"
            ),
        ),
        migrations.AddIndex(
            model_name="incoming",
            index=models.Index(fields=["state", "bot"], name="inbox_by_state"),
        ),
        migrations.AddConstraint(
            model_name="incoming",
            constraint=models.UniqueConstraint(fields=("bot", "update_id"), name="stored_once"),
        ),
        migrations.AddIndex(
            model_name="outgoing",
            index=models.Index(fields=["state", "bot", "chat_id"], name="outbox_by_state"),
        ),
        migrations.AddIndex(
            model_name="outgoing",
            index=models.Index(fields=["bot", "key"], name="outbox_by_key"),
        ),
    ]
