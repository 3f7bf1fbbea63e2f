"""`make chaos`: a real cluster on loopback, under faults. It fails if a promise is broken."""

import argparse
import os
import shutil
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import django

from tests.chaos import plan
from tests.harness.postgres import Postgres, binaries


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.chaos")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--short", action="store_true", help="The size that the test suite runs.")
    options = parser.parse_args()
    if not (binaries() and shutil.which("redis-server")):
        return "Install PostgreSQL and Redis first; neither needs to be running."
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    size, folder = plan.SHORT if options.short else plan.FULL, tempfile.mkdtemp(prefix="chaos-")
    print(f"Seed {options.seed}: {size.nodes} nodes, {size.bots} bots, {size.messages} messages")
    verdict = _play(size, options.seed, Path(folder))
    print(verdict)
    if verdict.broken:
        return f"The nodes' logs are in {folder}."
    shutil.rmtree(folder)
    return 0


def _play(size, seed, folder):
    # These import the models.
    from tests.chaos.run import SETTINGS, Chaos
    from tests.harness import Doubles, Yard

    with Doubles() as doubles, Postgres() as postgres:
        yard = Yard(folder, doubles, postgres_url=postgres.url, **SETTINGS)
        with closing(yard), yard.attached():
            return Chaos(yard, postgres, size).play(seed)


sys.exit(main())
