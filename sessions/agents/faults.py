"""Naming a model API's failure from its status and its words."""

import re

from sessions.agents.events import Fault

# The waits double from under a second, so a failing call is given up within ten.
RETRIES = 4

# Both APIs give these causes a status that they share with others, so the words come first.
BY_WORDS = {
    Fault.NO_CREDIT: (
        r"credit balance|insufficient_quota|exceeded your current quota"
        r"|reached your (specified )?(workspace )?API usage limits"
    ),
    Fault.CONTEXT_FULL: r"prompt is too long|context (window|limit)|context_length_exceeded",
    Fault.BAD_MODEL: r"model_not_found|invalid model|model \S+ does not exist",
    Fault.DECLINED: r"reason: content_filter|violating our usage polic",
}
BY_STATUS = {
    401: Fault.BAD_KEY,
    402: Fault.NO_CREDIT,
    403: Fault.FORBIDDEN,
    404: Fault.BAD_MODEL,
    413: Fault.CONTEXT_FULL,
    429: Fault.RATE_LIMITED,
    502: Fault.UNREACHABLE,
    504: Fault.UNREACHABLE,
}


def diagnose(status: int | None, words: str, otherwise: Fault = Fault.OTHER) -> Fault:
    for fault, pattern in BY_WORDS.items():
        if re.search(pattern, words, re.IGNORECASE):
            return fault
    if status is None:
        return otherwise
    return BY_STATUS.get(status, Fault.OVERLOADED if status >= 500 else otherwise)
