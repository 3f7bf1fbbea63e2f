"""Checking parameters against the published Bot API description, where a copy is at hand."""

import json
from functools import cache
from pathlib import Path

from tests.doubles.telegram.calls import File, Malformed, require

DATA = Path(__file__).resolve().parents[4] / "shared" / "data"
SPEC = DATA / "bot-api.json"
NEWER_FIELDS = {"sendMessageDraft": {"can_stop": "Boolean", "keep_on_stop": "Boolean"}}
SCALARS = {
    "String": (str,),
    "Integer": (int,),
    "Float": (int, float),
    "Boolean": (bool,),
    "InputFile": (File,),
}


@cache
def spec():
    if not SPEC.exists():
        return None
    loaded = json.loads(SPEC.read_text())
    for method, fields in NEWER_FIELDS.items():
        loaded["methods"][method]["fields"] += [
            {"name": name, "types": [kind], "required": False} for name, kind in fields.items()
        ]
    return loaded


def check(method, params):
    if spec():
        _check_fields(params, spec()["methods"][method], method)


def _check_fields(value, definition, path):
    fields = {field["name"]: field for field in definition.get("fields", ())}
    for name, field in fields.items():
        require(name in value or not field["required"], f"{path}.{name} is required")
    for name, item in value.items():
        require(name in fields, f"{path}.{name} is not a known field")
        _check_any(item, fields[name]["types"], f"{path}.{name}")


def _check_any(value, kinds, path):
    problems = []
    for kind in kinds:
        try:
            return _check(value, kind, path)
        except Malformed as problem:
            problems.append(problem)
    raise problems[0]


def _check(value, kind, path):
    if kind in SCALARS:
        require(type(value) in SCALARS[kind], f"{path} must be {kind}")
    elif kind.startswith("Array of "):
        require(isinstance(value, list), f"{path} must be an array")
        for item in value:
            _check(item, kind.removeprefix("Array of "), f"{path}[]")
    elif subtypes := spec()["types"][kind].get("subtypes"):
        _check_any(value, subtypes, path)
    else:
        require(isinstance(value, dict), f"{path} must be {kind}")
        _check_fields(value, spec()["types"][kind], path)
