"""One person's wait for Codex, beside its bare app-server's."""

from sessions.agents import registry
from tests.bench import latency, rig


def main():
    if problem := registry.missing("codex"):
        print(problem)
        return
    with rig.install() as yard:
        latency.compare(yard, "codex")
