import shutil
from functools import partial
from urllib.parse import urlsplit

from django.conf import settings
from django.db import transaction

from access import audit
from access.actions import members
from access.audit import Actor
from botyard.core import membership
from botyard.core.errors import Refused
from sessions import directories
from sessions.agents import registry
from sessions.confinement import sandbox
from sessions.models import Workspace
from sessions.variables import parse_variables

OPERATOR_FIELDS = ("path", "mounts", "hidden", "own_login", "host")


@transaction.atomic
def save_workspace(actor: Actor, workspace: Workspace) -> Workspace:
    before = Workspace.objects.filter(pk=workspace.pk).first()
    _settle_confinement(actor, workspace, before)
    _check_rights(actor, workspace, before or Workspace())
    if not workspace.sandboxed:
        members.require_no_admins(workspace.tenant)
    if not before:
        if workspace.tenant.workspaces.filter(name=workspace.name).exists():
            raise Refused(f"There is already a workspace named {workspace.name!r}; pick another.")
        if settings.CLUSTERED and workspace.path:
            workspace.host = workspace.host or _host_of_a_directory()
    _check_settings(workspace)
    workspace.full_clean()
    workspace.save()
    action = "workspace.changed" if before else "workspace.added"
    detail = f"{workspace.root}, {workspace.confinement}, shell {workspace.shell}"
    audit.record(actor, workspace.tenant_id, action, workspace, detail)
    return workspace


def _host_of_a_directory() -> str:
    """This machine, unless the cluster runs its sessions elsewhere."""
    hosts = sorted({node.host for node in membership.with_role("sessions")})
    if hosts and settings.HOST_NAME not in hosts:
        raise Refused(
            "Sessions do not run on this machine; name the host that has the directory: "
            f"{', '.join(hosts)}."
        )
    return str(settings.HOST_NAME)


def _settle_confinement(actor: Actor, workspace: Workspace, before: Workspace | None) -> None:
    newly = not before or before.confinement != workspace.confinement
    if workspace.sandboxed and newly and (problem := sandbox.probe()):
        if not actor.operator:
            raise Refused("The sandbox does not work on this server; tell whoever runs it.")
        if workspace.confinement:
            raise Refused(problem)
        workspace.confinement = Workspace.Confinement.HOST
    workspace.confinement = workspace.confinement or Workspace.Confinement.SANDBOX
    default_shell = Workspace.Shell.AUTO if workspace.sandboxed else Workspace.Shell.ASK
    workspace.shell = workspace.shell or default_shell


def _check_rights(actor: Actor, workspace: Workspace, before: Workspace) -> None:
    # Any setting of a host workspace, its shell or its variables, can reach the host.
    if not (workspace.sandboxed and before.sandboxed):
        actor.require_operator("make or change a workspace that has no sandbox")
    if any(getattr(workspace, name) != getattr(before, name) for name in OPERATOR_FIELDS):
        actor.require_operator("choose directories, mounts, logins or hosts")


def _check_settings(workspace: Workspace) -> None:
    if problem := registry.missing(workspace.agent):
        raise Refused(problem)
    if workspace.own_login and workspace.sandboxed:
        raise Refused("This machine's CLI login works only with host confinement; use a key.")
    if workspace.credential and workspace.credential.tenant_id != workspace.tenant_id:
        raise Refused("That credential is another tenant's; choose one of this tenant's own.")
    if workspace.egress == Workspace.Egress.DOMAINS and not workspace.domains.strip():
        raise Refused("List at least one domain, or set the network to none.")
    if workspace.git_url:
        url = urlsplit(workspace.git_url)
        if url.scheme not in ("https", "http") or not url.hostname or "@" in url.netloc:
            raise Refused(
                "The git URL must start with https:// and hold no password; "
                "put a token in the variable GIT_TOKEN."
            )
    parse_variables(workspace.variables)
    if workspace.host in ("", settings.HOST_NAME):
        mounts = filter(str.strip, workspace.mounts.splitlines())
        workspace.mounts = "\n".join(str(directories.existing_directory(m)) for m in mounts)
        if workspace.path:
            workspace.path = str(directories.existing_directory(workspace.path))
    elif workspace.path and not workspace.root.is_absolute():
        raise Refused("Give the whole path of a directory on another host, starting with /.")
    if workspace.path:
        directories.check_root(workspace)


@transaction.atomic
def remove_workspace(actor: Actor, workspace: Workspace) -> None:
    """Its sessions go too, and what Botyard made on disk. A directory of the host stays."""
    if not workspace.sandboxed:
        actor.require_operator("remove a workspace that has no sandbox")
    audit.record(actor, workspace.tenant_id, "workspace.removed", workspace)
    transaction.on_commit(partial(shutil.rmtree, workspace.own_dir, ignore_errors=True))
    workspace.delete()
