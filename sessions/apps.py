from django.apps import AppConfig


class SessionsConfig(AppConfig):
    name = "sessions"
    label = "agent_sessions"  # "sessions" is Django's own.
    verbose_name = "Sessions"
