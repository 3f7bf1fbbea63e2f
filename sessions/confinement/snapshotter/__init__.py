"""The process behind `Snapshots`.

git stores and compares the snapshots but is never shown the workspace. This code reads and
writes the files itself, so no configuration, attribute, filter or hook there has any effect, and
no symlink is followed.
"""

MAX_FILE_SIZE = 10 * 1024 * 1024
MAX_ENTRIES = 300_000
ALWAYS_IGNORED = ("node_modules", ".venv", "__pycache__")

LEFT_OUT = (
    f"Snapshots leave out files over {MAX_FILE_SIZE >> 20} MB, whatever a .gitignore names, "
    f"{', '.join(ALWAYS_IGNORED)} and .git (so commits are not undone), and a revert does not "
    "touch them."
)


class SnapshotError(Exception):
    """The message says what went wrong, for the user."""
