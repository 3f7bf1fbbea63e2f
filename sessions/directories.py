"""Which directories of the host a workspace may be given."""

import sys
from pathlib import Path

from django.conf import settings

from botyard.core.errors import Refused
from sessions.models import Workspace


def existing_directory(text: str) -> Path:
    path = Path(text.strip()).expanduser().resolve()
    if not path.is_dir():
        raise Refused(f"{path} is not a directory; create it first, or choose another.")
    return path


def agents_can_write(path: Path) -> bool:
    """Whether it lies in a workspace, as it is named or where its links lead."""
    chosen = Workspace.objects.exclude(path="").values_list("path", flat=True)
    roots = [settings.DATA_DIR / "workspaces", *map(Path, chosen)]
    return any(each.is_relative_to(root) for each in (path, path.resolve()) for root in roots)


def check_root(workspace: Workspace) -> None:
    root = workspace.root
    if any(own.is_relative_to(root) for own in (settings.HOME, settings.DATA_DIR)) or (
        root.is_relative_to(settings.DATA_DIR / "workspaces")
    ):
        raise Refused(f"{root} overlaps Botyard's own data; choose a project's directory.")
    code = (Path(sys.prefix).resolve(), Path(__file__).resolve().parent)
    if workspace.sandboxed and any(overlap(root, path) for path in code):
        raise Refused(
            f"{root} overlaps Botyard's own code, which a sandboxed agent must not change; "
            "choose another directory."
        )
    others = Workspace.objects.exclude(pk=workspace.pk).exclude(path="")
    for other in others.only("tenant", "name", "path", "confinement"):
        if overlap(root, other.root):
            _check_neighbours(workspace, other)


def _check_neighbours(workspace: Workspace, other: Workspace) -> None:
    if other.tenant_id != workspace.tenant_id:
        raise Refused(f"{workspace.root} overlaps another tenant's workspace; choose another.")
    outer, inner = sorted((workspace, other), key=lambda each: len(each.path))
    # The outer agent could swap the inner root for a symlink, and so be shown the host.
    if outer.sandboxed and outer.root != inner.root:
        raise Refused(
            f"{inner.root} lies inside the sandboxed workspace {outer.name!r}; "
            "use that one and /cwd, or choose directories side by side."
        )


def overlap(one: Path, other: Path) -> bool:
    return one.is_relative_to(other) or other.is_relative_to(one)
