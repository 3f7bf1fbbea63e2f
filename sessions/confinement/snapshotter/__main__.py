"""Carries out one request, given as JSON, and prints the result as JSON."""

import json
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sessions.confinement.files import hidden_within
from sessions.confinement.snapshotter import SnapshotError
from sessions.confinement.snapshotter.restore import restore
from sessions.confinement.snapshotter.scan import take
from sessions.confinement.snapshotter.store import Store, printable


def main(request: str, git_dir: Path, root: Path, *hidden: Path) -> object:
    action, *arguments = json.loads(request)
    base = root.resolve()
    masked = {str(path.relative_to(base)) for path in hidden_within(base, (git_dir, *hidden))}
    store = Store(git_dir)
    actions: dict[str, Callable[..., object]] = {
        "take": partial(take, store, base, masked),
        "restore": lambda id: list(map(printable, restore(store, base, masked, id))),
        "changed": lambda a, b: [
            (change.status, printable(change.path))
            for change in store.changes(a, b)
            if not change.left_out
        ],
        "diff": store.diff,
        "prune": store.prune,
    }
    with store.locked():
        return actions[action](*arguments)


if __name__ == "__main__":
    try:
        json.dump(main(sys.argv[1], *map(Path, sys.argv[2:])), sys.stdout)
    except SnapshotError as error:
        sys.exit(str(error))
    except OSError as error:
        sys.exit(f"The snapshot failed: {error.strerror}.")
