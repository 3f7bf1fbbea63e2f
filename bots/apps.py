from importlib import import_module

from django.apps import AppConfig

REGISTERING = (
    "chat.budgets",
    "chat.instructions",
    "chat.live.follow",
    "email.actions",
    "email.tool",
    "hooks.actions",
    "inbox",
    "own_login",
    "schedules.firing",
    "scripts",
    "terminals.permissions",
    "terminals.presence",
)


class BotsConfig(AppConfig):
    name = "bots"

    def ready(self) -> None:
        """Importing a module registers its signal receivers, buttons, errands and tools."""
        for module in REGISTERING:
            import_module(f"bots.{module}")
