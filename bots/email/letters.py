"""An email as an agent asked for it, checked so that it goes only where it says."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import PurePath
from typing import Any

from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import one_line, printable, storable

MAX_RECIPIENTS = 20
MAX_SUBJECT = 200
MAX_BODY = 200_000
MAX_FILES = 10
MAX_FILE_BYTES = 20_000_000
# All the recipients must fit in the part of an approval request that is always shown.
MAX_RECIPIENTS_TEXT = 1200

# No names, comments, quoting or encoded words: each could make an address read as another.
_ADDRESS = re.compile(r"[\w+'-]+(\.[\w+'-]+)*@([A-Za-z0-9-]+\.)+[A-Za-z0-9-]{2,}", re.ASCII)


@dataclass(frozen=True, slots=True)
class Letter:
    to: list[str]
    subject: str
    body: str
    cc: list[str] = field(default_factory=list)
    files: list[tuple[str, bytes]] = field(default_factory=list)

    def preview(self) -> str:
        lines = [f"To: {', '.join(self.to)}"]
        if self.cc:
            lines.append(f"Cc: {', '.join(self.cc)}")
        lines.append(f"Subject: {self.subject}")
        lines += [f"Attached: {name} ({len(data):,} bytes)" for name, data in self.files]
        return "\n".join([*lines, "", self.body])


def compose(arguments: Mapping[str, Any], read: Callable[[str], bytes]) -> Letter:
    """Files are read now, so what is approved is what is sent."""
    to, cc = addresses(arguments.get("to")), addresses(arguments.get("cc"))
    subject, body = str(arguments.get("subject", "")), str(arguments.get("body", ""))
    if not to:
        raise Refused("Give at least one address in `to`.")
    if len(to + cc) > MAX_RECIPIENTS or len(", ".join(to + cc)) > MAX_RECIPIENTS_TEXT:
        raise Refused(f"That is too many recipients; send to {MAX_RECIPIENTS} or fewer at once.")
    if len(subject) > MAX_SUBJECT or not subject.isprintable():
        raise Refused(f"The subject must be one line of up to {MAX_SUBJECT} characters.")
    if len(body) > MAX_BODY:
        raise Refused(f"The body is over {MAX_BODY:,} characters; attach it as a file.")
    files = _files(_listed(arguments.get("attachments")), read)
    return Letter(to, subject, storable(body), cc, files)


def addresses(value: object) -> list[str]:
    found = list(dict.fromkeys(text.strip(" ") for text in _listed(value)))
    for address in found:
        # One that looks like a key would be masked in the approval request.
        if len(address) > 254 or not _ADDRESS.fullmatch(address) or redact(address) != address:
            raise Refused(
                f"{one_line(address, 60)!r} is not a plain address; write it as name@example.com."
            )
    return found


def _listed(value: object) -> list[str]:
    return [str(each) for each in (value if isinstance(value, list) else [value]) if each]


def _files(paths: list[str], read: Callable[[str], bytes]) -> list[tuple[str, bytes]]:
    if len(paths) > MAX_FILES:
        raise Refused(f"An email may have {MAX_FILES} attachments; put them in an archive.")
    files: list[tuple[str, bytes]] = []
    for path in paths:
        files.append((printable(PurePath(path).name), read(path)))
        if sum(len(data) for _, data in files) > MAX_FILE_BYTES:
            raise Refused(f"Attachments may total {MAX_FILE_BYTES // 10**6} MB; send fewer.")
    return files
