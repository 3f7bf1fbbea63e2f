"""Everything that is read from the database to start a session's programs."""

from dataclasses import dataclass
from pathlib import Path

from django.conf import settings
from django.db import transaction

from botyard.core.errors import Refused
from sessions import extensions
from sessions.confinement.grants import Upstream
from sessions.confinement.launcher import Place
from sessions.models import Session, Workspace
from sessions.models.workspaces import PROVIDERS
from sessions.runtime import store

# What limits an agent's reach. No agent goes on running under values that were replaced.
TERMS = ("path", "confinement", "shell", "egress", "domains", "mounts", "hidden", "variables")


@dataclass(frozen=True, slots=True)
class Blueprint:
    session: Session
    fingerprint: tuple[object, ...]
    upstream: Upstream
    instructions: str
    tools: tuple[extensions.ToolSpec, ...]
    hidden: tuple[Path, ...]


@transaction.atomic
def draw(session_id: int) -> Blueprint:
    session = store.lock(session_id)
    parts = [instruct(session) for instruct in extensions.instructors]
    parts += [session.workspace.prompt, session.instructions]
    return Blueprint(
        session=session,
        fingerprint=fingerprint(session),
        upstream=_upstream(session),
        instructions="\n\n".join(filter(None, parts)),
        tools=tuple(tool for tool in extensions.tools if tool.offered(session)),
        hidden=hidden_from(session.workspace),
    )


def fingerprint(session: Session) -> tuple[object, ...]:
    """When this changes, the running agent is out of date."""
    chosen = (session.agent, session.model, session.effort, session.instructions, session.cwd)
    return (session.workspace.updated_at, *chosen)


def terms_differ(then: Workspace, now: Workspace) -> bool:
    return any(getattr(then, name) != getattr(now, name) for name in TERMS)


@transaction.atomic
def still_allowed(plan: Blueprint) -> bool:
    """Whether the workspace's terms and key are those that the plan was drawn with."""
    session = store.lock(plan.session.pk)
    if terms_differ(plan.session.workspace, session.workspace):
        return False
    try:
        return _upstream(session) == plan.upstream
    except Refused:
        return False


def place_of(session: Session) -> Place:
    workspace, own = session.workspace, session.own_dir
    return Place(
        root=workspace.root,
        cwd=workspace.root / session.cwd,
        home=workspace.own_dir / "home",
        state=own / "state",
        shared=own / "shared",
        private=own / "private",
    )


def hidden_from(workspace: Workspace) -> tuple[Path, ...]:
    """What must stay out of sight even if it lies within a mount or a system directory."""
    others = Workspace.objects.exclude(tenant=workspace.tenant_id).exclude(path="")
    theirs = map(Path, others.values_list("path", flat=True))
    return (settings.HOME, settings.DATA_DIR, *workspace.hidden_paths, *theirs)


def _upstream(session: Session) -> Upstream:
    workspace, provider = session.workspace, PROVIDERS[session.agent]
    online = workspace.egress == Workspace.Egress.PUBLIC
    if workspace.own_login:
        return Upstream(provider, settings.MODEL_URLS[provider], None, online)
    if credential := workspace.credential_for(session.agent):
        return Upstream(provider, credential.api_url, credential.key, online)
    raise Refused(
        f"There is no API key for {session.get_agent_display()} yet. Add one in the admin, "
        "under Credentials, then send your message again."
    )
