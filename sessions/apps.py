from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    label = "agent_sessions"  # "sessions" is Django's own.
    verbose_name = "Sessions"

    def ready(self) -> None:
        import sessions.ledger.actions  # noqa: F401  (follows a tenant's change of time zone)
        import sessions.receivers  # noqa: F401
