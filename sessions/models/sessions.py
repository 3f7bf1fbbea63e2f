from pathlib import Path

from django.db import models
from django.utils import timezone

from access.models import Person, Tenant
from botyard.core.models import Leased
from sessions.models.workspaces import AgentName, Workspace


class Session(Leased):
    """One conversation with an agent."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="sessions")
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="sessions")
    # This app never looks inside `bot` or `address`: they say where the session's output goes.
    bot = models.ForeignKey("bots.Bot", models.SET_NULL, null=True, related_name="sessions")
    address = models.CharField(max_length=60, blank=True)
    title = models.CharField(max_length=100, blank=True)

    agent = models.CharField(max_length=10, choices=AgentName)
    model = models.CharField(max_length=100, blank=True)
    effort = models.CharField(max_length=20, blank=True)
    instructions = models.TextField(blank=True)
    cwd = models.CharField(max_length=1000, blank=True, help_text="Relative to the workspace.")

    conversation = models.CharField(max_length=100, blank=True)
    resume_at = models.CharField(max_length=200, blank=True)
    remark = models.TextField(blank=True, help_text="For the agent, ahead of its next prompt.")
    undo = models.JSONField(null=True, help_text="How things stood before the last revert.")
    granted = models.JSONField(default=list, help_text="Requests allowed for the whole session.")
    background = models.JSONField(default=list)
    stranded = models.BooleanField(default=False, help_text="Its people know its host is down.")
    context_tokens = models.PositiveIntegerField(default=0)
    context_limit = models.PositiveIntegerField(default=0)

    created_at = models.DateTimeField(auto_now_add=True)
    active_at = models.DateTimeField(default=timezone.now, db_index=True)

    class Meta:
        indexes = [models.Index(fields=["bot", "address"], name="sessions_of_a_chat")]

    def __str__(self) -> str:
        return f"Session {self.pk}"

    @property
    def own_dir(self) -> Path:
        return self.workspace.own_dir / "sessions" / str(self.pk)


class Turn(models.Model):
    """One request within a session. Queued messages become one turn as it starts."""

    class State(models.TextChoices):
        PREPARING = "preparing"  # Holds its place while a download or a transcript is awaited.
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        STOPPED = "stopped"
        FAILED = "failed"
        CUT = "cut", "Cut off"
        DROPPED = "dropped"

    class Origin(models.TextChoices):
        CHAT = "chat"
        ADMIN = "admin"
        API = "api", "API"
        AGENT = "agent"
        AUTOPILOT = "autopilot"
        MEMORY = "memory"
        SCHEDULE = "schedule"
        WEBHOOK = "webhook"

    class Mode(models.TextChoices):
        PROMPT = "prompt"
        PLAN = "plan"
        COMPACT = "compact"

    WAITING = (State.PREPARING, State.QUEUED)
    OPEN = (*WAITING, State.RUNNING)

    session = models.ForeignKey(Session, models.CASCADE, related_name="turns", db_index=False)
    person = models.ForeignKey(Person, models.SET_NULL, null=True, related_name="turns")
    origin = models.CharField(max_length=10, choices=Origin)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.PROMPT)
    preamble = models.TextField(blank=True, help_text="Our own words, sent ahead of the prompt.")
    prompt = models.TextField(blank=True)
    separator = models.CharField(
        max_length=2, default="\n\n", help_text="Goes before a message that is merged into it."
    )
    skill = models.CharField(max_length=200, blank=True)
    has_attachments = models.BooleanField(default=False)
    quiet = models.BooleanField(default=False, help_text="Nothing of it is sent to the chat.")
    extras = models.JSONField(default=dict, help_text="The submitter's own notes.")

    state = models.CharField(max_length=10, choices=State, default=State.QUEUED, db_index=True)
    not_before = models.DateTimeField(null=True, help_text="More of the message may be coming.")
    attempts = models.PositiveSmallIntegerField(default=0)
    tools_ran = models.BooleanField(default=False)
    stopping = models.BooleanField(default=False)
    notice = models.TextField(blank=True, help_text="Why it ended early, and what to do next.")

    conversation = models.CharField(max_length=100, blank=True)
    checkpoint = models.CharField(max_length=200, blank=True)
    files_before = models.CharField(max_length=64, blank=True, help_text="A snapshot's id.")
    files_after = models.CharField(max_length=64, blank=True, help_text="A snapshot's id.")
    reverted = models.BooleanField(default=False)

    created_at = models.DateTimeField(auto_now_add=True)
    started_at = models.DateTimeField(null=True)
    ended_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [models.Index(fields=["session", "state"], name="turns_of_a_session")]

    def __str__(self) -> str:
        return f"Turn {self.pk}"

    @property
    def autonomous(self) -> bool:
        return self.origin not in (self.Origin.CHAT, self.Origin.ADMIN, self.Origin.API)

    def answer(self) -> str:
        texts = self.steps.filter(kind=Step.Kind.TEXT).values_list("text", flat=True)
        return "\n\n".join(texts)


class Step(models.Model):
    """One entry in a turn's transcript."""

    class Kind(models.TextChoices):
        TEXT = "text"
        THINKING = "thinking"
        TOOL = "tool"
        TODOS = "todos"
        NOTE = "note"

    class State(models.TextChoices):
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="steps", db_index=False)
    kind = models.CharField(max_length=10, choices=Kind)
    state = models.CharField(max_length=10, choices=State, default=State.DONE)
    key = models.CharField(max_length=200, help_text="Names the step within its turn.")
    parent = models.CharField(max_length=200, blank=True, help_text="A subagent's call.")
    tool = models.CharField(max_length=200, blank=True)
    tool_kind = models.CharField(max_length=10, blank=True)
    text = models.TextField(blank=True, help_text="For a tool, its one-line summary.")
    detail = models.TextField(blank=True)
    output = models.TextField(blank=True)

    class Meta:
        ordering = ["pk"]
        constraints = [models.UniqueConstraint(fields=["turn", "key"], name="step_key")]

    def __str__(self) -> str:
        return f"Step {self.pk}"


class Attachment(models.Model):
    """A file on its way to the node that hosts the session."""

    turn = models.ForeignKey(Turn, models.CASCADE, related_name="attachments")
    name = models.CharField(max_length=255)
    media_type = models.CharField(max_length=255, blank=True)
    data = models.BinaryField()

    def __str__(self) -> str:
        return self.name


class Approval(models.Model):
    """Something that an agent is waiting for a person to decide. The first answer wins."""

    class Kind(models.TextChoices):
        TOOL = "tool"
        QUESTION = "question"
        PLAN = "plan"

    class State(models.TextChoices):
        PENDING = "pending"
        ALLOWED = "allowed"
        DENIED = "denied"
        EXPIRED = "expired"
        WITHDRAWN = "withdrawn"

    session = models.ForeignKey(Session, models.CASCADE, related_name="approvals")
    turn = models.ForeignKey(Turn, models.CASCADE, null=True, related_name="approvals")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.TOOL)
    tool = models.CharField(max_length=200, blank=True)
    summary = models.TextField(blank=True, help_text="One line, or the question.")
    detail = models.TextField(blank=True, help_text="The whole command, diff or plan.")
    grant = models.CharField(
        max_length=300, blank=True, help_text="What allowing it for the session would cover."
    )
    options = models.JSONField(default=list, help_text="A question's labels and descriptions.")
    multiple = models.BooleanField(default=False)
    ticked = models.JSONField(default=list, help_text="The options chosen so far, by position.")

    state = models.CharField(max_length=10, choices=State, default=State.PENDING, db_index=True)
    reply = models.TextField(blank=True, help_text="An answer, a reason, or what to revise.")
    decided_by = models.CharField(max_length=255, blank=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Approval {self.pk}"


class Errand(models.Model):
    """Work other than a turn that only the session's node can do. It runs at most once."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="errands")
    name = models.CharField(max_length=40)
    arguments = models.JSONField(default=dict)
    started = models.BooleanField(default=False)

    def __str__(self) -> str:
        return self.name
