"""A group's mention patterns.

Tenants write them, and they run where every bot's messages are stored. RE2 matches in linear time,
so none can hold up the others.
"""

from functools import lru_cache
from typing import Any

import re2

from botyard.core.errors import Refused

MAX_PATTERNS = 20


@lru_cache(maxsize=256)
def compiled(patterns: str) -> tuple[Any, ...]:
    lines = [line.strip() for line in patterns.splitlines() if line.strip()]
    if len(lines) > MAX_PATTERNS:
        raise Refused(f"A group may have {MAX_PATTERNS} mention patterns; join some with |.")
    options = re2.Options()
    options.case_sensitive, options.log_errors, options.max_mem = False, False, 1 << 20
    found = []
    for line in lines:
        try:
            found.append(re2.compile(line, options))
        except re2.error:
            raise Refused(
                f"The pattern {line!r} is not a regular expression that RE2 takes; "
                "look-arounds and back-references are not supported."
            ) from None
    return tuple(found)


def matches(patterns: str, text: str) -> bool:
    return any(pattern.search(text) for pattern in compiled(patterns))
