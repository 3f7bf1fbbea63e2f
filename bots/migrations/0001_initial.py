import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import bots.models.bots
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
                        validators=[bots.models.bots.validate_reaction],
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
                    "memory",
                    models.BooleanField(
                        default=False,
                        help_text="Distil each closing session into notes that the chat's later sessions read.",
                    ),
                ),
                (
                    "announce_return",
                    models.BooleanField(
                        default=True,
                        help_text="Tell owners when the service has been down.",
                        verbose_name="say when back",
                    ),
                ),
                (
                    "lock_on_stranger",
                    models.BooleanField(
                        default=False,
                        help_text="Lock the bot and alert its owners when a stranger writes to it.",
                    ),
                ),
                (
                    "lock_on_report",
                    models.BooleanField(
                        default=False,
                        help_text="Give the agent a tool that locks the bot on a malicious request.",
                    ),
                ),
                (
                    "language",
                    models.CharField(
                        blank=True,
                        help_text="Of voice notes, as a code such as en or de. Empty detects it.",
                        max_length=3,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[a-z]{2,3}\\Z", "Use a language code such as en or de."
                            )
                        ],
                    ),
                ),
                (
                    "vocabulary",
                    models.TextField(
                        blank=True,
                        help_text="Names and jargon to listen for, one a line.",
                        max_length=1000,
                    ),
                ),
                (
                    "voice",
                    models.CharField(
                        blank=True,
                        help_text="The Piper voice for spoken replies, such as en_GB-cori-high.",
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\\w{1,60})-(?P<quality>x_low|low|medium|high)\\Z",
                                "Use a name such as en_GB-cori-high.",
                            )
                        ],
                    ),
                ),
                (
                    "skills",
                    models.JSONField(
                        default=list, editable=False, help_text="Offered in the menu."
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
                (
                    "webhook",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="It receives by webhook, and not by polling.",
                    ),
                ),
                (
                    "hooked",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="Telegram may have a webhook for it.",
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
                    "fallback",
                    models.ForeignKey(
                        blank=True,
                        help_text="Takes its messages when a terminal lets go of it, or stops answering.",
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agent_sessions.workspace",
                        verbose_name="fall back to",
                    ),
                ),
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
            name="Alarm",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("reason", models.TextField()),
                ("reported", models.BooleanField(default=False, help_text="The agent raised it.")),
                (
                    "false_alarm",
                    models.BooleanField(
                        default=False,
                        help_text="The agent is told not to report the like of it again.",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="alarms",
                        to="bots.bot",
                    ),
                ),
            ],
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
                ("agent", models.CharField(blank=True, editable=False, max_length=10)),
                ("model", models.CharField(blank=True, editable=False, max_length=100)),
                ("effort", models.CharField(blank=True, editable=False, max_length=20)),
                ("verbose", models.CharField(default="normal", editable=False, max_length=10)),
                ("transcribe", models.CharField(default="good", editable=False, max_length=10)),
                ("voice", models.CharField(default="off", editable=False, max_length=10)),
                (
                    "nudges",
                    models.PositiveSmallIntegerField(
                        default=0,
                        editable=False,
                        help_text="How many more times autopilot may continue.",
                    ),
                ),
                ("notes", models.TextField(blank=True, editable=False, help_text="Its memory.")),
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
            name="Hook",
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
                        help_text="Shown in the chat when it fires.",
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
                    "template",
                    models.TextField(
                        default="Summarise this event in a few lines.\n\n{{ payload }}",
                        help_text="The prompt. {{ payload }} is the request's body, {{ payload.issue.title }} a part of it, and {{ event }} GitHub's name for the event.",
                        max_length=4000,
                    ),
                ),
                (
                    "events",
                    models.CharField(
                        blank=True,
                        help_text="GitHub events to act on, such as push, issues.opened. Empty means all.",
                        max_length=500,
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(
                        default=True, help_text="When off, deliveries are refused."
                    ),
                ),
                ("key", models.UUIDField(default=uuid.uuid4, editable=False, unique=True)),
                ("secret", botyard.core.fields.EncryptedTextField(editable=False)),
                (
                    "bot",
                    models.ForeignKey(
                        help_text="Whose agent does the work.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="bots.bot",
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        blank=True,
                        help_text="Where it runs and answers. Empty is the private chat of the first owner.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bots.chat",
                    ),
                ),
            ],
            options={
                "verbose_name": "webhook",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="HookDelivery",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64)),
                (
                    "prompt",
                    models.TextField(
                        blank=True, help_text="Kept only while it waits for the bot."
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "hook",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="deliveries",
                        to="bots.hook",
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
            name="Download",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bots.bot",
                    ),
                ),
                (
                    "turn",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agent_sessions.turn",
                    ),
                ),
                (
                    "incoming",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="downloads",
                        to="bots.incoming",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Mailer",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "provider",
                    models.CharField(
                        choices=[("smtp", "SMTP"), ("resend", "Resend")],
                        default="smtp",
                        help_text="Who carries the mail.",
                        max_length=10,
                    ),
                ),
                (
                    "sender",
                    models.EmailField(
                        help_text="The address that mail is sent from.",
                        max_length=254,
                        verbose_name="from",
                    ),
                ),
                (
                    "secret",
                    botyard.core.fields.EncryptedTextField(
                        blank=True,
                        help_text="Stored encrypted, and never shown again.",
                        verbose_name="password or API key",
                    ),
                ),
                (
                    "host",
                    models.CharField(
                        blank=True, help_text="Such as smtp.example.com.", max_length=253
                    ),
                ),
                (
                    "port",
                    models.PositiveIntegerField(
                        default=587, help_text="As your provider gives it."
                    ),
                ),
                (
                    "security",
                    models.CharField(
                        choices=[
                            ("starttls", "STARTTLS, usually on port 587"),
                            ("tls", "TLS, usually on port 465"),
                            ("none", "None: only for a host that the operator set"),
                        ],
                        default="starttls",
                        help_text="The server's certificate is always checked.",
                        max_length=10,
                    ),
                ),
                (
                    "username",
                    models.CharField(
                        blank=True,
                        help_text="Empty if the server needs no sign-in.",
                        max_length=254,
                    ),
                ),
                (
                    "private",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="The operator chose the host, so it may be a private address.",
                    ),
                ),
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="mailer",
                        to="access.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "email account",
            },
        ),
        migrations.CreateModel(
            name="Manager",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "shared",
                    models.BooleanField(
                        default=False, help_text="Every tenant may make bots through it."
                    ),
                ),
                (
                    "bot",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="manager",
                        to="bots.bot",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Note",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("from_owner", models.BooleanField()),
                ("text", models.TextField()),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notes",
                        to="bots.bot",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.person",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Order",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=60)),
                ("ordered_by", models.CharField(max_length=255)),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "creator",
                    models.BigIntegerField(
                        help_text="The account that opened the link.", null=True
                    ),
                ),
                (
                    "telegram_id",
                    models.BigIntegerField(help_text="The bot that they then made.", null=True),
                ),
                ("username", models.CharField(blank=True, max_length=64)),
                (
                    "changes",
                    models.PositiveIntegerField(
                        default=0, help_text="To its token, not yet fetched."
                    ),
                ),
                ("problem", models.TextField(blank=True)),
                (
                    "bot",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bots.bot",
                    ),
                ),
                (
                    "manager",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="orders",
                        to="bots.manager",
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "one-tap bot",
            },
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
        migrations.CreateModel(
            name="Persona",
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
                        help_text="Typed in chat.",
                        max_length=40,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9][\\w.-]*\\Z",
                                "A name starts with a letter or digit, and may also hold dots, dashes and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "prompt",
                    models.TextField(
                        blank=True, help_text="Added to the workspace's instructions."
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        blank=True, help_text="Empty keeps the workspace's.", max_length=100
                    ),
                ),
                (
                    "effort",
                    models.CharField(
                        blank=True, help_text="A level that /effort lists.", max_length=20
                    ),
                ),
                (
                    "voice",
                    models.CharField(
                        blank=True,
                        help_text="The Piper voice for spoken replies, such as en_GB-cori-high.",
                        max_length=100,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^(?P<locale>(?P<language>[a-z]{2,3})_[A-Z]{2})-(?P<speaker>\\w{1,60})-(?P<quality>x_low|low|medium|high)\\Z",
                                "Use a name such as en_GB-cori-high.",
                            )
                        ],
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="personas",
                        to="access.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.AddField(
            model_name="chat",
            name="persona",
            field=models.ForeignKey(
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to="bots.persona",
            ),
        ),
        migrations.CreateModel(
            name="Schedule",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "when",
                    models.CharField(
                        help_text="By the tenant's clock: daily 09:00, weekdays 09:00, a cron expression such as 0 9 * * 1, or once: 2030-01-31 09:00, in 2h.",
                        max_length=100,
                    ),
                ),
                (
                    "prompt",
                    models.TextField(help_text="What the agent is asked.", max_length=4000),
                ),
                (
                    "next_at",
                    models.DateTimeField(
                        db_index=True,
                        editable=False,
                        help_text="Empty while it is paused.",
                        null=True,
                    ),
                ),
                ("problem", models.TextField(blank=True, editable=False)),
                (
                    "bot",
                    models.ForeignKey(
                        help_text="Whose agent does the work.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)ss",
                        to="bots.bot",
                    ),
                ),
                (
                    "chat",
                    models.ForeignKey(
                        blank=True,
                        help_text="Where it runs and answers. Empty is the private chat of the first owner.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bots.chat",
                    ),
                ),
                (
                    "last_turn",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="agent_sessions.turn",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="access.person",
                        verbose_name="for",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="SpeechEndpoint",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "url",
                    models.URLField(
                        default="https://api.openai.com",
                        help_text="The root of an OpenAI-compatible API, without /v1.",
                        verbose_name="API URL",
                    ),
                ),
                (
                    "key",
                    botyard.core.fields.EncryptedTextField(
                        help_text="Stored encrypted, and never shown again.",
                        verbose_name="API key",
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        default="whisper-1", help_text="As the API names it.", max_length=100
                    ),
                ),
                (
                    "private",
                    models.BooleanField(
                        default=False,
                        editable=False,
                        help_text="The operator chose the URL, so it may be a private address.",
                    ),
                ),
                (
                    "tenant",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="speech_endpoint",
                        to="access.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Terminal",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.UUIDField(help_text="Chosen by the terminal, to be known again.")),
                ("label", models.CharField(max_length=60)),
                ("directory", models.CharField(max_length=300)),
                (
                    "socket",
                    models.UUIDField(
                        help_text="Names its open socket. The newest one wins.", null=True
                    ),
                ),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                (
                    "token",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="terminals",
                        to="access.apitoken",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="PermissionPrompt",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("request_id", models.CharField(max_length=100)),
                ("tool", models.CharField(max_length=200)),
                ("detail", models.TextField()),
                (
                    "verdict",
                    models.CharField(
                        blank=True,
                        choices=[("allow", "Allowed"), ("deny", "Denied")],
                        max_length=5,
                    ),
                ),
                (
                    "bot",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bots.bot",
                    ),
                ),
                (
                    "terminal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="prompts",
                        to="bots.terminal",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Notice",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("bot_name", models.CharField(max_length=60)),
                ("text", models.TextField()),
                (
                    "terminal",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="notices",
                        to="bots.terminal",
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
                (
                    "terminal",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="claims",
                        to="bots.terminal",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="VoiceJob",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("audio", models.BinaryField(null=True)),
                ("answer", models.TextField(blank=True)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "chat",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="bots.chat",
                    ),
                ),
                (
                    "incoming",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="voice_jobs",
                        to="bots.incoming",
                    ),
                ),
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
                    "turn",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to="agent_sessions.turn",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.AddConstraint(
            model_name="bot",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="bot_name"),
        ),
        migrations.AddIndex(
            model_name="hookdelivery",
            index=models.Index(fields=["hook", "created_at"], name="recent_deliveries"),
        ),
        migrations.AddConstraint(
            model_name="hookdelivery",
            constraint=models.UniqueConstraint(fields=("hook", "digest"), name="one_delivery"),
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
        migrations.AddConstraint(
            model_name="persona",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="persona_name"),
        ),
        migrations.AddConstraint(
            model_name="chat",
            constraint=models.UniqueConstraint(
                fields=("bot", "chat_id", "thread_id"), name="one_chat"
            ),
        ),
        migrations.AddConstraint(
            model_name="terminal",
            constraint=models.UniqueConstraint(fields=("token", "key"), name="one_terminal"),
        ),
    ]
