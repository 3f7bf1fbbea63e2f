"""The options that several commands share."""

from argparse import ArgumentParser
from typing import Any

from django.conf import settings

from access.actions.tenants import DEFAULT_TENANT
from access.models import Allowed, Credential
from botyard.core.commands import ask_secret
from sessions.directories import existing_directory
from sessions.models import Workspace
from sessions.models.workspaces import PROVIDERS, AgentName


def add_role_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--role",
        choices=Allowed.Role.values,
        default="",
        help="By default a bot's first person is an owner, and later ones are guests.",
    )


def add_workspace_options(parser: ArgumentParser) -> None:
    parser.add_argument("name")
    parser.add_argument("--tenant", default=DEFAULT_TENANT, help="Made if it is new.")
    parser.add_argument(
        "--dir", help="Where the agent works. By default Botyard makes a directory."
    )
    parser.add_argument("--host", help="In a cluster, the machine that has or gets the directory.")
    parser.add_argument("--git", help="An https:// repository to clone into it.")
    parser.add_argument("--agent", choices=AgentName.values)
    parser.add_argument("--confinement", choices=Workspace.Confinement.values)
    parser.add_argument("--shell", choices=Workspace.Shell.values)
    parser.add_argument(
        "--own-login",
        action="store_true",
        help="Use this machine's CLI login in place of an API key. Implies host confinement.",
    )


def workspace_settings(options: dict[str, Any]) -> dict[str, Any]:
    implied = Workspace.Confinement.HOST if options["own_login"] else None
    path, host = options["dir"], options.get("host")
    return {
        "path": str(existing_directory(path)) if path and not host else path,
        "host": host,
        "git_url": options["git"],
        "agent": options["agent"],
        "confinement": options["confinement"] or implied,
        "shell": options["shell"],
        "own_login": options["own_login"],
    }


def api_keys(options: dict[str, Any]) -> dict[str, str]:
    """Those in the environment. If the agent would still have none, it is asked for."""
    provider, keys = PROVIDERS[options["agent"] or AgentName.CLAUDE], dict(settings.GIVEN_KEYS)
    stored = Credential.objects.filter(tenant__name=options["tenant"], provider=provider)
    if not (keys[provider] or options["own_login"] or stored.exists()):
        keys[provider] = ask_secret(
            f"{Credential.Provider(provider).label} API key (Enter to skip)"
        )
    return keys
