"""Reading Codex's reports of a failed model call."""

import json
import re
from contextlib import suppress

from sessions.agents.events import Fault
from sessions.agents.faults import diagnose
from sessions.agents.process import Json
from sessions.agents.wording import one_line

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
    "cyberPolicy": Fault.DECLINED,
    "bioPolicy": Fault.DECLINED,
    "misalignmentPolicyViolation": Fault.DECLINED,
    "modelNotFound": Fault.BAD_MODEL,
    "contextWindowExceeded": Fault.CONTEXT_FULL,
}
# Codex's own words around the API's, and the gateway's address, which tell a reader nothing.
_WRAPPING = re.compile(
    r"\Astream disconnected before completion: |\Aunexpected status [^:]*: "
    r"|, url: \S+| for url \(\S+\)"
)
# Once its retries are used up, Codex files a broken stream under "other".
_BROKEN = re.compile(r"Transport error|stream closed before|idle timeout")


def explain(error: Json) -> tuple[Fault, str]:
    """The fault behind one of Codex's errors, and the API's own words where it passes them on."""
    name, status = _cause(error)
    words = error.get("additionalDetails") or error["message"]
    with suppress(ValueError, LookupError, TypeError):
        words = str(json.loads(words[words.index("{") :])["error"]["message"])
    words = _WRAPPING.sub("", words)
    otherwise = Fault.UNREACHABLE if _BROKEN.match(words) else FAULTS.get(name, Fault.OTHER)
    return diagnose(status, words, otherwise), words


def retry_reason(error: Json) -> str:
    _, status = _cause(error)
    return f"HTTP {status}" if status else one_line(explain(error)[1])


def _cause(error: Json) -> tuple[str, int | None]:
    match error.get("codexErrorInfo"):
        case str(name):
            return name, None
        case dict(info) if info:
            name, details = next(iter(info.items()))
            return name, details.get("httpStatusCode") if isinstance(details, dict) else None
    return "", None
