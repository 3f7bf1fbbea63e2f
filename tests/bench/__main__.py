"""`make bench`: a real `runbot` on default settings, against the test doubles.

To run only some parts: `make bench ARGS="latency fleet"`. The method is in docs/performance.md.
"""

import argparse
import os
from importlib import import_module

import django

DEFAULT_PARTS = ("latency", "codex", "fleet", "wide", "api", "admin")
PARTS = (*DEFAULT_PARTS, "soak", "cluster")


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.bench")
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    parts = parser.parse_args().parts or DEFAULT_PARTS
    if unknown := set(parts) - set(PARTS):
        parser.error(f"there is no part named {unknown.pop()}")
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    for part in parts:
        print(f"\n## {part}")
        import_module(f"tests.bench.{part}").main()


main()
