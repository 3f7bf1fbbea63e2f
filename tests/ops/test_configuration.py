import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ("platform", "access", "sessions", "bots")

# Through the settings' own readers, which add the prefix, or straight from the environment.
PREFIXED = re.compile(r'(?:\benv(?:\.\w+)?|\b_[a-z_]+)\(\s*"([A-Z][A-Z_]+)"')
DIRECT = re.compile(r'(?:environ(?:\.get\(|\[)|getenv\()"BOTYARD_(\w+)"')


def test_it_documents_each_variable_that_the_code_reads_once():
    read = set(PREFIXED.findall((ROOT / "platform/botyard/settings.py").read_text()))
    for source in SOURCES:
        for file in (ROOT / source).rglob("*.py"):
            read.update(DIRECT.findall(file.read_text()))
    page = (ROOT / "docs/configuration.md").read_text()
    assert sorted(re.findall(r"^\| `BOTYARD_(\w+)` \|", page, re.MULTILINE)) == sorted(read)
