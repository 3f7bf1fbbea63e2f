import re
import subprocess
import sys
import urllib.request
import zipfile

from tests.harness.yard import MANAGE


def test_it_serves_the_admin_from_a_wheel(new_yard, tmp_path):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        tmp_path,
    ]
    subprocess.run(build, cwd=MANAGE.parent, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    yard = new_yard()
    yard.env["PYTHONPATH"] = str(tmp_path / "site")
    launch = "import botyard.cli as cli; print(cli.__file__, flush=True); cli.main()"
    yard.command = [sys.executable, "-c", launch]
    node = yard.start()
    assert node.output.startswith(str(tmp_path))

    handlers = urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    browser = urllib.request.build_opener(*handlers)
    page = browser.open(re.search(r"http://\S+sign-in\S+", node.output)[0]).read().decode()
    assets = set(re.findall(r'"(/static/[^"]+)"', page))
    assert "Botyard" in page
    assert any("botyard" in asset for asset in assets)
    assert {browser.open(node.url + asset).status for asset in assets} == {200}
