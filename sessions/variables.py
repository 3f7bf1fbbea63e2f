import re

from botyard.core.errors import Refused

_LINE = re.compile(r"(?:export\s+)?([A-Za-z_][A-Za-z0-9_]*)\s*=\s*(.*)")


def parse_variables(text: str) -> dict[str, str]:
    """Read `NAME=value` lines, as they are pasted from a `.env` file or a shell profile."""
    variables = {}
    for number, raw in enumerate(text.removeprefix("\ufeff").splitlines(), 1):
        line = raw.strip()
        if not line or line.startswith("#"):
            continue
        # The line is not quoted back, since it may well be a secret.
        if not (match := _LINE.fullmatch(line)) or "\0" in line:
            raise Refused(f"Line {number} of the variables is not NAME=value; correct it.")
        name, value = match.groups()
        quoted = len(value) > 1 and value[0] == value[-1] and value[0] in "'\""
        variables[name] = value[1:-1] if quoted else value
    return variables
