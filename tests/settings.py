"""The product's own settings, on a scratch home and nothing from the caller's environment."""

import atexit
import os
import shutil
import tempfile

for name in [name for name in os.environ if name.startswith("BOTYARD_")]:
    del os.environ[name]
os.environ["BOTYARD_HOME"] = tempfile.mkdtemp(prefix="botyard-")
atexit.register(shutil.rmtree, os.environ["BOTYARD_HOME"], ignore_errors=True)
for name in ("TELEGRAM", "ANTHROPIC", "OPENAI", "RESEND"):
    os.environ[f"BOTYARD_{name}_URL"] = "http://127.0.0.1:9"
if url := os.environ.get("TEST_POSTGRES_URL"):
    os.environ["BOTYARD_DATABASE_URL"] = url

from botyard.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
