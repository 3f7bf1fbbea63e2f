import os
import signal
import subprocess
import sys

import httpx
import psutil

from tests.demo.show import BANNER
from tests.harness import wait_until
from tests.harness.node import alive


def test_it_shows_a_fleet_at_work_and_leaves_nothing_behind(tmp_path, pytestconfig):
    root, scratch = pytestconfig.rootpath, tmp_path / "scratch"
    scratch.mkdir()
    env = {"PATH": os.defpath, "HOME": str(tmp_path), "TMPDIR": str(scratch)}
    with subprocess.Popen(
        [sys.executable, "-m", "tests.demo"],
        env=env | {"PYTHONPATH": str(root / "platform")},
        cwd=root,
        stdout=subprocess.PIPE,
        text=True,
    ) as demo:
        try:
            link = httpx.URL(next(line for line in demo.stdout if "://" in line).strip())
            with httpx.Client(follow_redirects=True, trust_env=False, timeout=60) as browser:
                token = browser.get(link).cookies["csrftoken"]
                assert BANNER in browser.post(link, data={"csrfmiddlewaretoken": token}).text
                dashboard = link.join("/admin/")
                wait_until(lambda: "asks to use" in browser.get(dashboard).text, "a request")
                page = browser.get(dashboard).text
            assert "Demo stranger" in page and "Monthly budget for tenant bakery" in page
            started = psutil.Process(demo.pid).children(recursive=True)
        finally:
            demo.send_signal(signal.SIGTERM)
        assert demo.stdout.read().endswith("The demo has ended.\n")
    assert demo.returncode == 0
    wait_until(lambda: not any(map(alive, started)), "the demo's processes to die")
    assert not list(scratch.iterdir())
