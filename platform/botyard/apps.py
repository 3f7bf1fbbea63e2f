from django.apps import AppConfig


class BotyardConfig(AppConfig):
    name = "botyard"

    def ready(self) -> None:
        import botyard.ops.retention  # noqa: F401  (registers its chores)
