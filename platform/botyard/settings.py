"""Django settings. Each BOTYARD_ variable is described in docs/configuration.md."""

import re
import secrets
import socket
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from cryptography.fernet import Fernet
from django.core.exceptions import ImproperlyConfigured

from botyard.admin.settings import *  # noqa: F403
from botyard.home import make_home, read_env, stored_secret

HOME = make_home()
env = read_env(HOME)


def _number(name: str, default: int) -> int:
    value: str = env.str(name, str(default))
    if not value.isdecimal():
        raise ImproperlyConfigured(f"BOTYARD_{name} must be a whole number, not {value!r}.")
    return int(value)


def _choice(name: str, default: str, *others: str) -> str:
    value: str = env.str(name, default).lower()
    if value not in (default, *others):
        choices = ", ".join((default, *others))
        raise ImproperlyConfigured(f"BOTYARD_{name} must be one of {choices}, not {value!r}.")
    return value


# Where things are

DATA_DIR = Path(env.str("DATA_DIR", str(HOME))).expanduser().resolve()
HOST_NAME = env.str("HOST_NAME", socket.gethostname())

BIND = env.str("BIND", "127.0.0.1:8000")
_host, _, _port = BIND.rpartition(":")
if not (_host and _port.isdecimal() and int(_port) < 65536):
    raise ImproperlyConfigured(f"BOTYARD_BIND must look like 127.0.0.1:8000, not {BIND!r}.")
BIND_HOST, BIND_PORT = _host.strip("[]"), int(_port)
PUBLIC_URL = env.str("PUBLIC_URL", "").rstrip("/")
SITE_URL = PUBLIC_URL or f"http://{'127.0.0.1' if _host in ('0.0.0.0', '[::]') else _host}:{_port}"

BANNER = env.str("BANNER", "")

TELEGRAM_URL = env.str("TELEGRAM_URL", "https://api.telegram.org").rstrip("/")
TELEGRAM_PROXY = env.str("TELEGRAM_PROXY", "")
if TELEGRAM_PROXY and not re.fullmatch(
    r"(https?|socks5h?)://([^/@\s]+@)?([\w.-]+|\[[\da-fA-F:]+\])(:\d{1,5})?/?", TELEGRAM_PROXY
):
    raise ImproperlyConfigured(
        "BOTYARD_TELEGRAM_PROXY must look like http://host:3128 or socks5://user:pass@host:1080."
    )
EGRESS_PROXY = env.str("EGRESS_PROXY", "")
RESEND_URL = env.str("RESEND_URL", "https://api.resend.com")
MODEL_URLS = {
    "anthropic": env.str("ANTHROPIC_URL", "https://api.anthropic.com").rstrip("/"),
    "openai": env.str("OPENAI_URL", "https://api.openai.com").rstrip("/"),
}

WHISPER_MODEL = env.str("WHISPER_MODEL", "small")
MODELS_DIR = HOME / "models"
PIPER_VOICE = env.str("PIPER_VOICE", "")

# Read in place of prompts when a bot is added.
GIVEN_TOKEN = env.str("TELEGRAM_TOKEN", "").strip()
GIVEN_KEYS = {
    "anthropic": env.str("ANTHROPIC_KEY", "").strip(),
    "openai": env.str("OPENAI_KEY", "").strip(),
}

# Limits

DRAIN_SECONDS = _number("DRAIN_SECONDS", 20)
APPROVAL_SECONDS = _number("APPROVAL_SECONDS", 900)
STALL_SECONDS = _number("STALL_SECONDS", 1800)
PULSE_SECONDS = _number("PULSE_SECONDS", 60)
IDLE_SECONDS = _number("IDLE_SECONDS", 900)
MAX_SESSIONS = _number("MAX_SESSIONS", 100)
MIN_FREE_MB = _number("MIN_FREE_MB", 256)
USAGE_DAYS = _number("USAGE_DAYS", 730)
AUDIT_DAYS = _number("AUDIT_DAYS", 730)
ROLES = env.list("ROLES", default=["web", "bots", "sessions", "voice"])

# Keys

SECRET_KEY = env.str("SECRET_KEY", "") or stored_secret(
    HOME / "secret.key", lambda: secrets.token_urlsafe(48)
)
ENCRYPTION_KEY_FILE = HOME / "encryption.key"
ENCRYPTION_KEYS = (
    env.list("ENCRYPTION_KEYS", default=[])
    or stored_secret(ENCRYPTION_KEY_FILE, lambda: Fernet.generate_key().decode()).split()
)

# Database, broker and channel layer: embedded unless given

DATABASES: dict[str, dict[str, Any]] = {
    "default": {
        "ENGINE": "django.db.backends.sqlite3",
        "NAME": HOME / "botyard.sqlite3",
        "CONN_MAX_AGE": None,
        "OPTIONS": {
            # FULL, because Telegram forgets an update as soon as we say that we have it.
            "init_command": "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL",
            "transaction_mode": "IMMEDIATE",
            "timeout": 30,
        },
        "TEST": {"NAME": HOME / "test.sqlite3"},
    }
}
if _database_url := env.str("DATABASE_URL", ""):
    if urlsplit(_database_url).scheme not in ("postgres", "postgresql"):
        raise ImproperlyConfigured("BOTYARD_DATABASE_URL must start with postgresql://.")
    DATABASES["default"] = {**env.db_url_config(_database_url), "CONN_HEALTH_CHECKS": True}
    DATABASES["default"].setdefault("OPTIONS", {}).update(
        # The pool's own retries slow down for minutes, so it gives up early and is asked again.
        pool={"min_size": 1, "max_size": 20, "timeout": 3, "reconnect_timeout": 0.2},
        connect_timeout=5,
        # A server that vanishes without a word is noticed in seconds.
        tcp_user_timeout=10_000,
        keepalives_idle=5,
        keepalives_interval=2,
    )
DEFAULT_AUTO_FIELD = "django.db.models.BigAutoField"

REDIS_URL = env.str("REDIS_URL", "")
CLUSTERED = bool(REDIS_URL)
if CLUSTERED and not _database_url:
    raise ImproperlyConfigured(
        "BOTYARD_REDIS_URL needs BOTYARD_DATABASE_URL; set both or neither."
    )
if CLUSTERED and not REDIS_URL.startswith(("redis://", "rediss://")):
    raise ImproperlyConfigured("BOTYARD_REDIS_URL must start with redis:// or rediss://.")
CHANNEL_LAYERS = {
    "default": (
        {
            "BACKEND": "channels_redis.pubsub.RedisPubSubChannelLayer",
            "CONFIG": {"hosts": [{"address": REDIS_URL, "health_check_interval": 10}]},
        }
        if CLUSTERED
        # By default a page that is left open for a day would stop getting news.
        else {"BACKEND": "channels.layers.InMemoryChannelLayer", "CONFIG": {"group_expiry": 10**9}}
    )
}

# Django

DEBUG = False
ROOT_URLCONF = "botyard.urls"
TIME_ZONE = "UTC"
USE_I18N = False

INSTALLED_APPS = [
    "botyard",
    "botyard.core",
    "access",
    "sessions",
    "bots",
    "unfold.apps.BasicAppConfig",
    "botyard.admin.apps.AdminConfig",
    "django.contrib.auth",
    "django.contrib.contenttypes",
    "django.contrib.sessions",
    "django.contrib.messages",
    "django.contrib.staticfiles",
    *ADMIN_APPS,  # noqa: F405
]

_package = Path(__file__).resolve().parent
# A wheel carries the templates inside the package; a checkout has them at its root.
_templates = next(
    d for d in (_package / "templates", _package.parents[1] / "templates") if d.is_dir()
)
TEMPLATES = [
    {
        "BACKEND": "django.template.backends.django.DjangoTemplates",
        "DIRS": [_templates],
        "APP_DIRS": True,
        "OPTIONS": {
            "context_processors": [
                "django.template.context_processors.request",
                "django.contrib.auth.context_processors.auth",
                "django.contrib.messages.context_processors.messages",
            ]
        },
    }
]
STATIC_URL = "/static/"
# For the API's page. As an installed app, Ninja would be imported by every command.
_ninja = find_spec("ninja")
STATICFILES_DIRS = [Path(_ninja.origin).with_name("static")] if _ninja and _ninja.origin else []
SERVESTATIC_USE_FINDERS = True
SERVESTATIC_USE_MANIFEST = False

ALLOWED_HOSTS = ["localhost", "127.0.0.1", "[::1]", _host, *env.list("ALLOWED_HOSTS", default=[])]
if PUBLIC_URL:
    ALLOWED_HOSTS.append(urlsplit(PUBLIC_URL).hostname)
    CSRF_TRUSTED_ORIGINS = [PUBLIC_URL]
# Botyard speaks plain HTTP, so an https URL means that a proxy stands in front of it.
_behind_tls = PUBLIC_URL.startswith("https://")
PROXIES = _number("PROXIES", int(_behind_tls))
if _behind_tls:
    SECURE_PROXY_SSL_HEADER = ("HTTP_X_FORWARDED_PROTO", "https")
    SECURE_SSL_REDIRECT = SESSION_COOKIE_SECURE = CSRF_COOKIE_SECURE = True
    SECURE_SSL_HOST = urlsplit(PUBLIC_URL).netloc
    SECURE_REDIRECT_EXEMPT = [r"^(?!admin/)"]  # Probes and local commands come without TLS.
    SECURE_HSTS_SECONDS = 180 * 24 * 3600

# Logs and metrics

METRICS_TOKEN = env.str("METRICS_TOKEN", "").strip()
LOG_FILE = HOME / "logs" / "botyard.log"
_log_format = _choice("LOG_FORMAT", "text", "json")
_log_level = _choice("LOG_LEVEL", "info", "debug", "warning", "error").upper()
LOGGING = {
    "version": 1,
    "disable_existing_loggers": False,
    "formatters": {
        "text": {"()": "botyard.core.logs.TextFormatter"},
        "json": {"()": "botyard.core.logs.JsonFormatter"},
    },
    # One for each handler, since each remembers what it has let through.
    "filters": {name: {"()": "botyard.core.outages.OutageFilter"} for name in ("console", "file")},
    "handlers": {
        "console": {
            "class": "logging.StreamHandler",
            "formatter": _log_format,
            "filters": ["console"],
        },
        "file": {
            "class": "botyard.core.logs.SharedFileHandler",
            "filename": LOG_FILE,
            "filters": ["file"],
            "formatter": _log_format,
        },
    },
    "root": {"handlers": ["console", "file"], "level": "WARNING"},
    "loggers": {name: {"level": _log_level} for name in ("botyard", "bots", "sessions", "access")},
}
