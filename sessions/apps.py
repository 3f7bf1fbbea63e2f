from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    label = "agent_sessions"  # "sessions" is Django's own.
    verbose_name = "Sessions"

    def ready(self) -> None:
        import sessions.chores
        import sessions.ledger.actions
        import sessions.news
        import sessions.receivers
        import sessions.runtime.errands  # noqa: F401
