import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import access.models.tenants
import botyard.core.fields


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Person",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("telegram_id", models.BigIntegerField(verbose_name="Telegram id")),
                ("name", models.CharField(blank=True, max_length=200)),
                ("username", models.CharField(blank=True, max_length=64)),
            ],
            options={
                "verbose_name_plural": "people",
            },
        ),
        migrations.CreateModel(
            name="Policy",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(editable=False, max_length=60)),
                (
                    "dm_mode",
                    models.CharField(
                        choices=[
                            ("pairing", "Pairing: strangers get a code"),
                            ("allowlist", "Allowlist: strangers are ignored"),
                            ("disabled", "Disabled: everyone is ignored"),
                        ],
                        default="pairing",
                        help_text="What happens to private messages. Disabled also silences groups.",
                        max_length=10,
                        verbose_name="DM mode",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "policies",
            },
        ),
        migrations.CreateModel(
            name="Tenant",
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
                        help_text="A short name for the organisation, also used on the command line.",
                        max_length=60,
                        unique=True,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9][\\w.-]*\\Z",
                                "A name starts with a letter or digit, and may also hold dots, dashes and underscores.",
                            )
                        ],
                    ),
                ),
                (
                    "time_zone",
                    models.CharField(
                        default="UTC",
                        help_text="Budgets reset and schedules run by this clock, such as Europe/Lisbon.",
                        max_length=60,
                        validators=[access.models.tenants.validate_time_zone],
                    ),
                ),
                (
                    "max_bots",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Leave empty for no limit.",
                        null=True,
                        verbose_name="most bots",
                    ),
                ),
                (
                    "max_turns",
                    models.PositiveIntegerField(
                        blank=True,
                        help_text="Further turns wait for their place. Leave empty for no limit.",
                        null=True,
                        verbose_name="most turns at once",
                    ),
                ),
                (
                    "transcript_days",
                    models.PositiveIntegerField(
                        default=365,
                        help_text="Days after a session's last turn. 0 keeps them for ever.",
                        validators=[django.core.validators.MaxValueValidator(36500)],
                        verbose_name="keep transcripts for",
                    ),
                ),
                (
                    "update_days",
                    models.PositiveIntegerField(
                        default=7,
                        help_text="Days that Telegram's updates and our sent messages are kept; at least 2.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(36500),
                        ],
                        verbose_name="keep raw updates for",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Invite",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "role",
                    models.CharField(
                        blank=True,
                        choices=[("owner", "Owner"), ("guest", "Guest")],
                        help_text="Empty in a link made for a first owner, which lapses once the bot has one.",
                        max_length=10,
                    ),
                ),
                ("expires_at", models.DateTimeField()),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="invites",
                        to="access.policy",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Group",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "chat_id",
                    models.BigIntegerField(
                        help_text="Telegram's id for the group.", verbose_name="chat id"
                    ),
                ),
                (
                    "title",
                    models.CharField(
                        blank=True, help_text="As shown in Telegram.", max_length=255
                    ),
                ),
                (
                    "enabled",
                    models.BooleanField(
                        default=False,
                        help_text="The bot's people, and those listed for the group, are answered.",
                    ),
                ),
                (
                    "require_mention",
                    models.BooleanField(
                        default=True,
                        help_text="Answer only commands, mentions and replies to the bot.",
                    ),
                ),
                (
                    "mention_patterns",
                    models.TextField(
                        blank=True,
                        help_text="Regular expressions that also count as a mention, one a line.",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="groups",
                        to="access.policy",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Allowed",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("owner", "Owner"), ("guest", "Guest")],
                        default="guest",
                        help_text="Owners approve tool requests, their own and guests'.",
                        max_length=10,
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "group",
                    models.ForeignKey(
                        blank=True,
                        help_text="Admit this person in this group only, as a guest.",
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="allowlist",
                        to="access.group",
                    ),
                ),
                (
                    "person",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="allowed",
                        to="access.person",
                    ),
                ),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="allowlist",
                        to="access.policy",
                    ),
                ),
            ],
            options={
                "verbose_name": "allowlist entry",
                "verbose_name_plural": "allowlist",
            },
        ),
        migrations.CreateModel(
            name="SignInLink",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("expires_at", models.DateTimeField()),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
            ],
        ),
        migrations.AddField(
            model_name="policy",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="policies",
                to="access.tenant",
            ),
        ),
        migrations.AddField(
            model_name="person",
            name="tenant",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE,
                related_name="people",
                to="access.tenant",
            ),
        ),
        migrations.CreateModel(
            name="MemberInvite",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                (
                    "role",
                    models.CharField(
                        choices=[("owner", "Owner"), ("admin", "Admin"), ("viewer", "Viewer")],
                        max_length=10,
                    ),
                ),
                ("reads_transcripts", models.BooleanField(default=False)),
                ("made_by", models.CharField(max_length=255)),
                ("expires_at", models.DateTimeField()),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="member_invites",
                        to="access.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Member",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "role",
                    models.CharField(
                        choices=[("owner", "Owner"), ("admin", "Admin"), ("viewer", "Viewer")],
                        default="viewer",
                        help_text="Viewers look, admins also run the bots, and owners also manage members.",
                        max_length=10,
                    ),
                ),
                (
                    "reads_transcripts",
                    models.BooleanField(
                        default=False,
                        help_text="May read what people and agents wrote. Each read is audited.",
                    ),
                ),
                (
                    "user",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="memberships",
                        to=settings.AUTH_USER_MODEL,
                    ),
                ),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="members",
                        to="access.tenant",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Credential",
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
                        help_text="Whatever tells this key from your others.", max_length=60
                    ),
                ),
                (
                    "provider",
                    models.CharField(
                        choices=[("anthropic", "Anthropic"), ("openai", "OpenAI")],
                        default="anthropic",
                        help_text="Anthropic for Claude Agent, OpenAI for Codex.",
                        max_length=20,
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
                    "url",
                    models.URLField(
                        blank=True,
                        help_text="A compatible API's root, without /v1. Only the operator may set it.",
                        verbose_name="custom API URL",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        help_text="Whose agents use it.",
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="credentials",
                        to="access.tenant",
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="AuditEntry",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("at", models.DateTimeField(auto_now_add=True, db_index=True)),
                ("actor", models.CharField(max_length=255)),
                ("action", models.CharField(max_length=60)),
                ("subject", models.CharField(max_length=255)),
                ("detail", models.TextField(blank=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        db_constraint=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="access.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "audit entry",
                "verbose_name_plural": "audit entries",
            },
        ),
        migrations.CreateModel(
            name="ApiToken",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(blank=True, help_text="What it is for.", max_length=60)),
                ("digest", models.CharField(editable=False, max_length=64, unique=True)),
                ("rights", models.JSONField(default=list)),
                ("made_by", models.CharField(max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("used_at", models.DateTimeField(null=True)),
                (
                    "tenant",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="api_tokens",
                        to="access.tenant",
                    ),
                ),
            ],
            options={
                "verbose_name": "API token",
            },
        ),
        migrations.CreateModel(
            name="Pairing",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("code", models.CharField(max_length=6, unique=True)),
                ("telegram_id", models.BigIntegerField(verbose_name="Telegram id")),
                ("name", models.CharField(blank=True, max_length=200)),
                ("username", models.CharField(blank=True, max_length=64)),
                ("denied", models.BooleanField(default=False)),
                ("replies", models.PositiveSmallIntegerField(default=0)),
                (
                    "asked_at",
                    models.DateTimeField(help_text="Set while a reply is owed.", null=True),
                ),
                ("expires_at", models.DateTimeField(db_index=True)),
                (
                    "policy",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="pairings",
                        to="access.policy",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("policy", "telegram_id"), name="one_pairing")
                ],
            },
        ),
        migrations.AddConstraint(
            model_name="group",
            constraint=models.UniqueConstraint(fields=("policy", "chat_id"), name="one_group"),
        ),
        migrations.AddConstraint(
            model_name="allowed",
            constraint=models.UniqueConstraint(
                fields=("policy", "person", "group"), name="once_in_a_group"
            ),
        ),
        migrations.AddConstraint(
            model_name="allowed",
            constraint=models.UniqueConstraint(
                condition=models.Q(("group", None)),
                fields=("policy", "person"),
                name="allowed_once",
            ),
        ),
        migrations.AddConstraint(
            model_name="person",
            constraint=models.UniqueConstraint(
                fields=("tenant", "telegram_id"), name="one_person"
            ),
        ),
        migrations.AddConstraint(
            model_name="member",
            constraint=models.UniqueConstraint(fields=("tenant", "user"), name="one_membership"),
        ),
        migrations.AddConstraint(
            model_name="credential",
            constraint=models.UniqueConstraint(fields=("tenant", "name"), name="credential_name"),
        ),
    ]
