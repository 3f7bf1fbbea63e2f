import uuid
from pathlib import Path
from typing import Literal

from django.conf import settings
from django.db import models

from access.models import Credential, Tenant
from botyard.core.fields import EncryptedTextField, validate_name


class AgentName(models.TextChoices):
    CLAUDE = "claude", "Claude Agent"
    CODEX = "codex", "Codex"


PROVIDERS: dict[str, Literal["anthropic", "openai"]] = {
    AgentName.CLAUDE: "anthropic",
    AgentName.CODEX: "openai",
}


class Workspace(models.Model):
    """A directory, and how the agent works there."""

    class Confinement(models.TextChoices):
        SANDBOX = "sandbox", "Sandbox: sees only this workspace"
        HOST = "host", "Host: no sandbox"

    class Shell(models.TextChoices):
        AUTO = "auto", "Auto: commands run unasked"
        ASK = "ask", "Ask: an owner approves each command"
        OFF = "off", "Off: no commands"

    class Egress(models.TextChoices):
        PUBLIC = "public", "The public internet"
        DOMAINS = "domains", "Only the listed domains"
        NONE = "none", "No network"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="workspaces")
    name = models.CharField(
        max_length=60, validators=[validate_name], help_text="Shown in chat and in commands."
    )
    folder = models.UUIDField(default=uuid.uuid4, editable=False)
    path = models.CharField(
        "directory",
        max_length=1000,
        blank=True,
        help_text="A directory of the host. Leave empty to have Botyard make and keep one.",
    )
    git_url = models.CharField(
        "git URL",
        max_length=1000,
        blank=True,
        help_text="An https:// repository, cloned before the first turn into an empty directory.",
    )
    agent = models.CharField(
        max_length=10,
        choices=AgentName,
        default=AgentName.CLAUDE,
        help_text="The agent that new sessions start with.",
    )
    model = models.CharField(
        max_length=100, blank=True, help_text="Empty uses the agent's default."
    )
    prompt = models.TextField(blank=True, help_text="Standing instructions for the agent.")
    credential = models.ForeignKey(
        Credential,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="workspaces",
        help_text="Empty uses the tenant's first key for this agent.",
    )
    own_login = models.BooleanField(
        "use this machine's CLI login",
        default=False,
        help_text="In place of a key. Only in a host workspace whose bots serve you alone.",
    )
    confinement = models.CharField(
        max_length=10,
        choices=Confinement,
        blank=True,
        help_text="Empty picks the sandbox wherever it works. Only the operator may choose host.",
    )
    shell = models.CharField(
        max_length=10,
        choices=Shell,
        blank=True,
        help_text="Empty picks auto in a sandbox, and ask on the host.",
    )
    egress = models.CharField(
        "network",
        max_length=10,
        choices=Egress,
        default=Egress.PUBLIC,
        help_text="What a sandbox can reach. Private addresses are always refused.",
    )
    domains = models.TextField(blank=True, help_text="One a line; subdomains are included.")
    mounts = models.TextField(
        blank=True, help_text="Directories of the host to show read-only, one a line."
    )
    hidden = models.TextField(
        blank=True, help_text="Paths within the directory to keep from a sandbox, one a line."
    )
    variables = EncryptedTextField(
        "environment variables",
        blank=True,
        help_text="NAME=value, one a line. The agent can read them. Never shown again.",
    )
    host = models.CharField(
        max_length=255,
        blank=True,
        help_text="In a cluster, the machine that has the directory. Empty means any on shared "
        "storage, and otherwise the first that runs it.",
    )
    updated_at = models.DateTimeField(auto_now=True)

    class Meta:
        ordering = ["name"]
        constraints = [models.UniqueConstraint(fields=["tenant", "name"], name="workspace_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def own_dir(self) -> Path:
        """Everything that Botyard made for this workspace, and may delete."""
        return Path(settings.DATA_DIR) / "workspaces" / self.folder.hex[:16]

    @property
    def root(self) -> Path:
        return Path(self.path) if self.path else self.own_dir / "work"

    @property
    def hidden_paths(self) -> list[Path]:
        lines = (line.strip() for line in self.hidden.splitlines())
        return [self.root / line for line in lines if line]

    @property
    def sandboxed(self) -> bool:
        return self.confinement != self.Confinement.HOST

    def credential_for(self, agent: str) -> Credential | None:
        if self.credential and self.credential.provider == PROVIDERS[agent]:
            return self.credential
        return Credential.objects.filter(tenant=self.tenant_id, provider=PROVIDERS[agent]).first()
