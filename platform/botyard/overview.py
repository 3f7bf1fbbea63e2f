"""What `botyard` says with no command. Django's own list would bury these among its fifty."""

from django.core.management import get_commands, load_command_class

APPS = ("access", "bots", "botyard")


def own_commands() -> dict[str, str]:
    """Each one's name, and the app that it is from."""
    return {name: app for name, app in sorted(get_commands().items()) if app in APPS}


def text() -> str:
    lines = ["Usage: botyard COMMAND, or botyard COMMAND --help for its options.", ""]
    for name, app in own_commands().items():
        parser = load_command_class(app, name).create_parser("botyard", name)
        lines.append(f"  {name:<12}{parser.description}")
    lines += ["", "Django's commands work too; `botyard help --commands` lists them all."]
    return "\n".join(lines)
