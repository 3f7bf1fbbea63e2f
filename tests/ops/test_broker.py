"""Where the defaults of Celery, kombu and Channels are not ours."""

import asyncio
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from channels.layers import channel_layers

from tests.harness import wait_until
from tests.harness.services import free_port, listening

ROOT = Path(__file__).resolve().parents[2]
OFFER = "from botyard.celery import app; app.send_task('nothing', queue='chores', retry=False)"


def offer_a_task(home, **variables):
    env = {"BOTYARD_HOME": home, "PYTHONPATH": f"{ROOT}:{ROOT / 'platform'}", **variables}
    return subprocess.run([sys.executable, "-c", OFFER], env=env, capture_output=True, text=True)


@pytest.fixture
def tls_redis(tmp_path):
    """Its port, and its certificate, which is for 127.0.0.1 only."""
    if not (shutil.which("redis-server") and shutil.which("openssl")):
        pytest.skip("needs redis-server and openssl")
    make = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=redis"
    subprocess.run(
        [*make.split(), "-addext", "subjectAltName=IP:127.0.0.1"], cwd=tmp_path, check=True
    )
    serve = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {(port := free_port())}"
    serve += " --tls-cert-file cert --tls-key-file key --tls-auth-clients no"
    with subprocess.Popen(serve.split(), cwd=tmp_path) as server:
        try:
            wait_until(lambda: listening(port), "Redis")
            yield port, tmp_path / "cert"
        finally:
            server.kill()


def test_it_checks_the_certificate_of_redis(tls_redis, tmp_path):
    port, certificate = tls_redis
    trusted = f"?ssl_ca_certs={certificate}"

    def offer(host, query=""):
        urls = {
            "BOTYARD_REDIS_URL": f"rediss://{host}:{port}/0{query}",
            "BOTYARD_DATABASE_URL": "postgresql://127.0.0.1/unused",
        }
        return offer_a_task(tmp_path / "home", **urls)

    assert "certificate verify failed" in offer("127.0.0.1").stderr
    assert "Hostname mismatch" in offer("localhost", trusted).stderr
    assert offer("127.0.0.1", trusted).returncode == 0


def test_it_ignores_the_celery_of_another_project(tmp_path):
    theirs = f"redis://127.0.0.1:{free_port()}/0"
    offered = offer_a_task(tmp_path, CELERY_BROKER_URL=theirs, CELERY_CONFIG_MODULE="their_site")
    assert (offered.returncode, offered.stderr) == (0, "")


async def test_a_page_that_has_been_open_for_a_month_still_gets_news():
    layer = channel_layers.make_backend("default")
    await layer.group_add("tenant.1", "page")
    layer.groups["tenant.1"]["page"] -= 30 * 86400
    await layer.group_send("tenant.1", {"type": "changed"})
    assert await asyncio.wait_for(layer.receive("page"), 5) == {"type": "changed"}
