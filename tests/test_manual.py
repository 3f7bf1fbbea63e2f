"""The manual names what the code has, and nothing else."""

import re
from argparse import _SubParsersAction
from pathlib import Path

import pytest
from django.core.management import load_command_class

from bots.api.urls import api
from bots.chat.commands.table import COMMANDS
from botyard import overview

ROOT = Path(__file__).resolve().parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def page(name):
    return (ROOT / "docs" / name).read_text()


def anchors(file):
    headings = re.findall(r"^#+ (.*)", file.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("file", sorted(PAGES), ids=lambda file: file.name)
def test_its_links_and_paths_lead_somewhere(file):
    text = file.read_text()
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", text):
        target = file.parent / (path or file.name)
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"
    paths = re.findall(r"`((?:access|bots|deploy|platform|sessions|tests)/[a-z_/.]*)`", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", (ROOT / "README.md").read_text(), re.MULTILINE)
    assert {ROOT / path for path in listed} == set(ROOT.glob("docs/*.md"))


def test_it_lists_each_chat_command_and_who_may_use_it():
    rows = re.findall(r"^\| (`/.*?) \| (•?) ?\|", page("chat.md"), re.MULTILINE)
    listed = {name: bool(dot) for names, dot in rows for name in re.findall(r"`/([a-z]+)", names)}
    assert listed == {name: command.owners_only for name, command in COMMANDS.items()}


def test_it_lists_each_management_command():
    expected = set()
    for name, app in overview.own_commands().items():
        actions = load_command_class(app, name).create_parser("botyard", name)._actions
        verbs = [v for a in actions if isinstance(a, _SubParsersAction) for v in a.choices]
        expected |= {f"{name} {verb}" for verb in verbs} or {name}
    listed = re.findall(r"`botyard ([a-z]+(?: [a-z]+)?)", page("commands.md"))
    assert {each.removesuffix(" install") for each in listed} == expected


def test_the_bare_command_explains_each_of_its_own():
    explained = re.findall(r"^  (\w+) +\S", overview.text(), re.MULTILINE)
    assert explained == list(overview.own_commands())
    assert "runbot" in explained and "flush" not in explained


def test_it_lists_each_endpoint():
    paths = api.get_openapi_schema(path_prefix="")["paths"]
    expected = {(method.upper(), path) for path, methods in paths.items() for method in methods}
    assert set(re.findall(r"`([A-Z]+) (/[^`?]*)", page("api.md"))) == expected
