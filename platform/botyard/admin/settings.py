"""The settings that only the web side needs."""

from datetime import timedelta

ADMIN_APPS = ["servestatic", "axes", "django_otp", "django_otp.plugins.otp_totp"]

MIDDLEWARE = [
    "django.middleware.security.SecurityMiddleware",
    "servestatic.middleware.ServeStaticMiddleware",
    "botyard.admin.middleware.ContentSecurityPolicy",
    "django.contrib.sessions.middleware.SessionMiddleware",
    "django.middleware.common.CommonMiddleware",
    "django.middleware.csrf.CsrfViewMiddleware",
    "django.contrib.auth.middleware.AuthenticationMiddleware",
    "django.contrib.messages.middleware.MessageMiddleware",
    "django.middleware.clickjacking.XFrameOptionsMiddleware",
    "axes.middleware.AxesMiddleware",
]

# Signing in

LOGIN_URL = "admin:login"
LOGIN_REDIRECT_URL = "admin:index"
LOGOUT_REDIRECT_URL = "admin:login"
# Cookies ignore ports, so the stock name would clash with other projects on localhost.
SESSION_COOKIE_NAME = "botyard_session"
AUTHENTICATION_BACKENDS = [
    "axes.backends.AxesStandaloneBackend",
    "django.contrib.auth.backends.ModelBackend",
]
_validation = "django.contrib.auth.password_validation"
AUTH_PASSWORD_VALIDATORS = [
    {"NAME": f"{_validation}.MinimumLengthValidator", "OPTIONS": {"min_length": 10}},
    {"NAME": f"{_validation}.CommonPasswordValidator"},
]

# By name and address together, so that a stranger's guesses cannot lock the owner out.
AXES_LOCKOUT_PARAMETERS = [["username", "ip_address"]]
AXES_FAILURE_LIMIT = 5
AXES_COOLOFF_TIME = timedelta(minutes=15)
AXES_RESET_ON_SUCCESS = True
AXES_CLIENT_IP_CALLABLE = "access.addresses.client_address"
AXES_LOCKOUT_TEMPLATE = "botyard/locked_out.html"
AXES_DISABLE_ACCESS_LOG = True
AXES_VERBOSE = False
OTP_TOTP_ISSUER = "Botyard"

# Both would bind every subdomain of the operator's domain to HTTPS, which is not ours to decide.
SILENCED_SYSTEM_CHECKS = ["security.W005", "security.W021"]

# The look

UNFOLD = {
    "SITE_TITLE": "Botyard",
    "SITE_HEADER": "Botyard",
    "SITE_SYMBOL": "smart_toy",
    "SITE_FAVICONS": [{"rel": "icon", "href": "/static/botyard/icon.svg"}],
    "STYLES": [f"/static/botyard/{name}.css" for name in ("admin", "usage", "live")],
    "SCRIPTS": [f"/static/botyard/{name}.js" for name in ("keyboard", "busy")],
    "ACCOUNT": {
        "navigation": [
            {"title": "Password", "link": "/admin/password_change/"},
            {"title": "Two-step sign-in", "link": "/admin/two-step/"},
        ]
    },
    "COLORS": {
        "primary": {
            "50": "#f0fdfa",
            "100": "#ccfbf1",
            "200": "#99f6e4",
            "300": "#5eead4",
            "400": "#2dd4bf",
            "500": "#14b8a6",
            "600": "#0f766e",
            "700": "#115e59",
            "800": "#134e4a",
            "900": "#0b3b38",
            "950": "#042f2e",
        }
    },
}
