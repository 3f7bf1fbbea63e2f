import uuid

import django.core.validators
import django.utils.timezone
from django.db import migrations, models

import botyard.core.fields
import sessions.models.usage


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Approval",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[("tool", "Tool"), ("question", "Question"), ("plan", "Plan")],
                        default="tool",
                        max_length=10,
                    ),
                ),
                ("tool", models.CharField(blank=True, max_length=200)),
                ("summary", models.TextField(blank=True, help_text="One line, or the question.")),
                (
                    "detail",
                    models.TextField(blank=True, help_text="The whole command, diff or plan."),
                ),
                (
                    "grant",
                    models.CharField(
                        blank=True,
                        help_text="What allowing it for the session would cover.",
                        max_length=300,
                    ),
                ),
                (
                    "options",
                    models.JSONField(
                        default=list, help_text="A question's labels and descriptions."
                    ),
                ),
                ("multiple", models.BooleanField(default=False)),
                (
                    "ticked",
                    models.JSONField(
                        default=list, help_text="The options chosen so far, by position."
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("pending", "Pending"),
                            ("allowed", "Allowed"),
                            ("denied", "Denied"),
                            ("expired", "Expired"),
                            ("withdrawn", "Withdrawn"),
                        ],
                        db_index=True,
                        default="pending",
                        max_length=10,
                    ),
                ),
                (
                    "reply",
                    models.TextField(
                        blank=True, help_text="An answer, a reason, or what to revise."
                    ),
                ),
                ("decided_by", models.CharField(blank=True, max_length=255)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
            ],
        ),
        migrations.CreateModel(
            name="Attachment",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=255)),
                ("media_type", models.CharField(blank=True, max_length=255)),
                ("data", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Budget",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "amount",
                    models.DecimalField(
                        decimal_places=6,
                        help_text="Model calls stop once this is used. Zero stops them all.",
                        max_digits=19,
                        validators=[
                            django.core.validators.MinValueValidator(0, "A limit is zero or more.")
                        ],
                        verbose_name="limit",
                    ),
                ),
                (
                    "unit",
                    models.CharField(
                        choices=[("usd", "US dollars"), ("tokens", "Tokens")],
                        default="usd",
                        help_text="Tokens of every kind count, cached ones included.",
                        max_length=10,
                    ),
                ),
                (
                    "per",
                    models.CharField(
                        choices=[("day", "Day"), ("month", "Month")],
                        default="month",
                        help_text="Calendar days or months, in the tenant's time zone.",
                        max_length=10,
                    ),
                ),
                (
                    "autonomous",
                    models.BooleanField(
                        default=False,
                        help_text="Limit only the turns that no person started, such as schedules and autopilot.",
                        verbose_name="autonomous turns only",
                    ),
                ),
                (
                    "by_operator",
                    models.BooleanField(
                        default=False, editable=False, verbose_name="set by the operator"
                    ),
                ),
                (
                    "warned_for",
                    models.DateField(
                        editable=False,
                        help_text="The first day of the period last warned about.",
                        null=True,
                    ),
                ),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Errand",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("name", models.CharField(max_length=40)),
                ("arguments", models.JSONField(default=dict)),
                ("started", models.BooleanField(default=False)),
            ],
        ),
        migrations.CreateModel(
            name="Price",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        help_text="As the API names it. A name without a date also covers the dated ones.",
                        max_length=100,
                        unique=True,
                    ),
                ),
                (
                    "input",
                    models.DecimalField(
                        decimal_places=4,
                        help_text="Dollars per million input tokens that no cache served.",
                        max_digits=10,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "output",
                    models.DecimalField(
                        decimal_places=4,
                        help_text="Dollars per million output tokens, reasoning included.",
                        max_digits=10,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "cache_read",
                    models.DecimalField(
                        decimal_places=4,
                        help_text="Dollars per million tokens read from the prompt cache.",
                        max_digits=10,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
                (
                    "cache_write",
                    models.DecimalField(
                        decimal_places=4,
                        help_text="Dollars per million tokens written to the prompt cache.",
                        max_digits=10,
                        validators=[django.core.validators.MinValueValidator(0)],
                    ),
                ),
            ],
            options={
                "ordering": ["model"],
            },
        ),
        migrations.CreateModel(
            name="Session",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("address", models.CharField(blank=True, max_length=60)),
                ("title", models.CharField(blank=True, max_length=100)),
                (
                    "agent",
                    models.CharField(
                        choices=[("claude", "Claude Agent"), ("codex", "Codex")], max_length=10
                    ),
                ),
                ("model", models.CharField(blank=True, max_length=100)),
                ("effort", models.CharField(blank=True, max_length=20)),
                ("instructions", models.TextField(blank=True)),
                (
                    "cwd",
                    models.CharField(
                        blank=True, help_text="Relative to the workspace.", max_length=1000
                    ),
                ),
                ("conversation", models.CharField(blank=True, max_length=100)),
                ("resume_at", models.CharField(blank=True, max_length=200)),
                (
                    "remark",
                    models.TextField(
                        blank=True, help_text="For the agent, ahead of its next prompt."
                    ),
                ),
                (
                    "undo",
                    models.JSONField(
                        help_text="How things stood before the last revert.", null=True
                    ),
                ),
                (
                    "granted",
                    models.JSONField(
                        default=list, help_text="Requests allowed for the whole session."
                    ),
                ),
                ("background", models.JSONField(default=list)),
                (
                    "stranded",
                    models.BooleanField(
                        default=False, help_text="Its people know its host is down."
                    ),
                ),
                ("context_tokens", models.PositiveIntegerField(default=0)),
                ("context_limit", models.PositiveIntegerField(default=0)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                (
                    "active_at",
                    models.DateTimeField(db_index=True, default=django.utils.timezone.now),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Step",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("text", "Text"),
                            ("thinking", "Thinking"),
                            ("tool", "Tool"),
                            ("todos", "Todos"),
                            ("note", "Note"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[("running", "Running"), ("done", "Done"), ("failed", "Failed")],
                        default="done",
                        max_length=10,
                    ),
                ),
                (
                    "key",
                    models.CharField(help_text="Names the step within its turn.", max_length=200),
                ),
                (
                    "parent",
                    models.CharField(blank=True, help_text="A subagent's call.", max_length=200),
                ),
                ("tool", models.CharField(blank=True, max_length=200)),
                ("tool_kind", models.CharField(blank=True, max_length=10)),
                (
                    "text",
                    models.TextField(blank=True, help_text="For a tool, its one-line summary."),
                ),
                ("detail", models.TextField(blank=True)),
                ("output", models.TextField(blank=True)),
            ],
            options={
                "ordering": ["pk"],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cache_read_tokens", models.BigIntegerField(default=0)),
                ("cache_write_tokens", models.BigIntegerField(default=0)),
                ("cost", sessions.models.usage.DollarsField(default=0)),
                (
                    "facet",
                    models.CharField(
                        choices=[
                            ("tenant", "Tenant"),
                            ("bot", "Bot"),
                            ("person", "Person"),
                            ("both", "Person On Bot"),
                            ("model", "Model"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "key",
                    models.CharField(
                        blank=True, help_text="Which bot, person or model.", max_length=100
                    ),
                ),
                ("name", models.CharField(blank=True, max_length=255)),
                ("day", models.DateField()),
                ("autonomous", models.BooleanField()),
                ("calls", models.BigIntegerField()),
            ],
            options={
                "verbose_name_plural": "tallies",
            },
        ),
        migrations.CreateModel(
            name="Turn",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "origin",
                    models.CharField(
                        choices=[
                            ("chat", "Chat"),
                            ("admin", "Admin"),
                            ("api", "API"),
                            ("agent", "Agent"),
                            ("autopilot", "Autopilot"),
                            ("memory", "Memory"),
                            ("schedule", "Schedule"),
                            ("webhook", "Webhook"),
                        ],
                        max_length=10,
                    ),
                ),
                (
                    "mode",
                    models.CharField(
                        choices=[("prompt", "Prompt"), ("plan", "Plan"), ("compact", "Compact")],
                        default="prompt",
                        max_length=10,
                    ),
                ),
                (
                    "preamble",
                    models.TextField(
                        blank=True, help_text="Our own words, sent ahead of the prompt."
                    ),
                ),
                ("prompt", models.TextField(blank=True)),
                (
                    "separator",
                    models.CharField(
                        default="\n\n",
                        help_text="Goes before a message that is merged into it.",
                        max_length=2,
                    ),
                ),
                ("skill", models.CharField(blank=True, max_length=200)),
                ("has_attachments", models.BooleanField(default=False)),
                (
                    "quiet",
                    models.BooleanField(
                        default=False, help_text="Nothing of it is sent to the chat."
                    ),
                ),
                ("extras", models.JSONField(default=dict, help_text="The submitter's own notes.")),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("preparing", "Preparing"),
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("stopped", "Stopped"),
                            ("failed", "Failed"),
                            ("cut", "Cut off"),
                            ("dropped", "Dropped"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=10,
                    ),
                ),
                (
                    "not_before",
                    models.DateTimeField(
                        help_text="More of the message may be coming.", null=True
                    ),
                ),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("tools_ran", models.BooleanField(default=False)),
                ("stopping", models.BooleanField(default=False)),
                (
                    "notice",
                    models.TextField(
                        blank=True, help_text="Why it ended early, and what to do next."
                    ),
                ),
                ("conversation", models.CharField(blank=True, max_length=100)),
                ("checkpoint", models.CharField(blank=True, max_length=200)),
                (
                    "files_before",
                    models.CharField(blank=True, help_text="A snapshot's id.", max_length=64),
                ),
                (
                    "files_after",
                    models.CharField(blank=True, help_text="A snapshot's id.", max_length=64),
                ),
                ("reverted", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(auto_now_add=True)),
                ("started_at", models.DateTimeField(null=True)),
                ("ended_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="Usage",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("input_tokens", models.BigIntegerField(default=0)),
                ("output_tokens", models.BigIntegerField(default=0)),
                ("cache_read_tokens", models.BigIntegerField(default=0)),
                ("cache_write_tokens", models.BigIntegerField(default=0)),
                ("cost", sessions.models.usage.DollarsField(default=0)),
                ("bot_name", models.CharField(blank=True, max_length=255)),
                ("person_name", models.CharField(blank=True, max_length=255)),
                ("model", models.CharField(max_length=100)),
                ("autonomous", models.BooleanField(default=False)),
                ("at", models.DateTimeField(help_text="When the call began.")),
                ("day", models.DateField(help_text="The same, on the tenant's calendar.")),
            ],
            options={
                "verbose_name_plural": "usage",
            },
        ),
        migrations.CreateModel(
            name="Workspace",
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
                        help_text="Shown in chat and in commands.",
                        max_length=60,
                        validators=[
                            django.core.validators.RegexValidator(
                                "^[A-Za-z0-9][\\w.-]*\\Z",
                                "A name starts with a letter or digit, and may also hold dots, dashes and underscores.",
                            )
                        ],
                    ),
                ),
                ("folder", models.UUIDField(default=uuid.uuid4, editable=False)),
                (
                    "path",
                    models.CharField(
                        blank=True,
                        help_text="A directory of the host. Leave empty to have Botyard make and keep one.",
                        max_length=1000,
                        verbose_name="directory",
                    ),
                ),
                (
                    "git_url",
                    models.CharField(
                        blank=True,
                        help_text="An https:// repository, cloned before the first turn into an empty directory.",
                        max_length=1000,
                        verbose_name="git URL",
                    ),
                ),
                (
                    "agent",
                    models.CharField(
                        choices=[("claude", "Claude Agent"), ("codex", "Codex")],
                        default="claude",
                        help_text="The agent that new sessions start with.",
                        max_length=10,
                    ),
                ),
                (
                    "model",
                    models.CharField(
                        blank=True, help_text="Empty uses the agent's default.", max_length=100
                    ),
                ),
                (
                    "prompt",
                    models.TextField(blank=True, help_text="Standing instructions for the agent."),
                ),
                (
                    "own_login",
                    models.BooleanField(
                        default=False,
                        help_text="In place of a key. Only in a host workspace whose bots serve you alone.",
                        verbose_name="use this machine's CLI login",
                    ),
                ),
                (
                    "confinement",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("sandbox", "Sandbox: sees only this workspace"),
                            ("host", "Host: no sandbox"),
                        ],
                        help_text="Empty picks the sandbox wherever it works. Only the operator may choose host.",
                        max_length=10,
                    ),
                ),
                (
                    "shell",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("auto", "Auto: commands run unasked"),
                            ("ask", "Ask: an owner approves each command"),
                            ("off", "Off: no commands"),
                        ],
                        help_text="Empty picks auto in a sandbox, and ask on the host.",
                        max_length=10,
                    ),
                ),
                (
                    "egress",
                    models.CharField(
                        choices=[
                            ("public", "The public internet"),
                            ("domains", "Only the listed domains"),
                            ("none", "No network"),
                        ],
                        default="public",
                        help_text="What a sandbox can reach. Private addresses are always refused.",
                        max_length=10,
                        verbose_name="network",
                    ),
                ),
                (
                    "domains",
                    models.TextField(blank=True, help_text="One a line; subdomains are included."),
                ),
                (
                    "mounts",
                    models.TextField(
                        blank=True,
                        help_text="Directories of the host to show read-only, one a line.",
                    ),
                ),
                (
                    "hidden",
                    models.TextField(
                        blank=True,
                        help_text="Paths within the directory to keep from a sandbox, one a line.",
                    ),
                ),
                (
                    "variables",
                    botyard.core.fields.EncryptedTextField(
                        blank=True,
                        help_text="NAME=value, one a line. The agent can read them. Never shown again.",
                        verbose_name="environment variables",
                    ),
                ),
                (
                    "host",
                    models.CharField(
                        blank=True,
                        help_text="In a cluster, the machine that has the directory. Empty means any on shared storage, and otherwise the first that runs it.",
                        max_length=255,
                    ),
                ),
                ("updated_at", models.DateTimeField(auto_now=True)),
            ],
            options={
                "ordering": ["name"],
            },
        ),
    ]
