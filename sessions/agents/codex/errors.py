"""Reading Codex's reports of a failed model call."""

import json
import re
from contextlib import suppress

from sessions.agents.events import Fault
from sessions.agents.faults import diagnose
from sessions.agents.process import Json

FAULTS = {
    "unauthorized": Fault.BAD_KEY,
    "usageLimitExceeded": Fault.NO_CREDIT,
    "apiKeySpendLimitExceeded": Fault.NO_CREDIT,
    "projectSpendLimitExceeded": Fault.NO_CREDIT,
    "organizationSpendLimitExceeded": Fault.NO_CREDIT,
    "rateLimitExceeded": Fault.RATE_LIMITED,
    "serverOverloaded": Fault.OVERLOADED,
    "internalServerError": Fault.OVERLOADED,
    "httpConnectionFailed": Fault.UNREACHABLE,
    "responseStreamConnectionFailed": Fault.UNREACHABLE,
    "responseStreamDisconnected": Fault.UNREACHABLE,
    "modelNotFound": Fault.BAD_MODEL,
    "contextWindowExceeded": Fault.CONTEXT_FULL,
}


def explain(error: Json) -> tuple[Fault, str]:
    """The fault behind one of Codex's errors, and the API's own words where it passes them on."""
    name, status = cause(error)
    words = error.get("additionalDetails") or error["message"]
    with suppress(ValueError, LookupError, TypeError):
        words = str(json.loads(words[words.index("{") :])["error"]["message"])
    # The address is the gateway's, which means nothing to a reader.
    words = re.sub(r", url: \S+| for url \(\S+\)", "", words)
    return diagnose(status, words, FAULTS.get(name, Fault.OTHER)), words


def cause(error: Json) -> tuple[str, int | None]:
    info = error.get("codexErrorInfo") or ""
    if isinstance(info, str):
        return info, None
    name, details = next(iter(info.items()))
    return name, details.get("httpStatusCode")
