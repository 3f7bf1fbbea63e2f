"""What to tell a person when a turn ends badly."""

import logging

from botyard.core.errors import Refused
from botyard.core.redaction import redact
from botyard.core.text import one_line
from sessions.agents.events import Fault
from sessions.agents.protocol import AgentError

logger = logging.getLogger(__name__)

CUT_OFF = (
    "Botyard was restarted in the middle of this turn. Some of the work may be done, "
    "so it was not run again."
)
GAVE_UP = (
    "Botyard went down each time it tried this message. Send it again, or /new to start over."
)
STALLED = "The agent did nothing for {minutes} minutes, so its turn was ended."
NEW_TERMS = "The workspace's settings or key changed, so the turn was cut off to apply them."
NOT_STARTED = "The agent was ended before it had started. Send that again if you still want it."
BACKGROUND_ENDED = "The agent had to be ended, and its background work with it: {tasks}"
INTERNAL = "Botyard hit an error of its own, which is in its log. Send your message again."
SIGNED_OUT = (
    "This workspace uses its machine's own login, which is missing or has expired. "
    "Sign in there with `claude` or `codex`, or give the workspace an API key in the admin."
)
CONTEXT_LOST = (
    "The earlier conversation's transcript is missing, so the agent starts afresh without it. "
    "Your files are untouched; tell it again whatever it needs to know."
)

_ADVICE = {
    Fault.BAD_KEY: "The model API refused the API key. Replace it in the admin's Credentials.",
    Fault.FORBIDDEN: (
        "The model API does not allow this ({detail}). Check the key's permissions with its "
        "provider, or change /model."
    ),
    Fault.NO_CREDIT: (
        "The model account is out of credit or at its spending limit ({detail}). "
        "Raise that with its provider, then try again."
    ),
    Fault.RATE_LIMITED: "The model API's rate limit was reached ({detail}). Try again later.",
    Fault.DECLINED: "The model declined to answer. Reword it after /new, or change /model.",
    Fault.OVERLOADED: "The model is overloaded. Try again in a minute, or change /model.",
    Fault.UNREACHABLE: "The model API could not be reached. Check the network, then try again.",
    Fault.BAD_MODEL: "The model API does not offer this model. Pick another with /model.",
    Fault.CONTEXT_FULL: "The conversation is too long for the model. Send /compact or /new.",
    Fault.NO_TRANSCRIPT: "The conversation's transcript is missing. Send /new to start another.",
    Fault.NOT_INSTALLED: "{detail}",
    Fault.CRASHED: "The agent stopped unexpectedly ({detail}). Send a message to start it again.",
    Fault.OTHER: "The agent failed ({detail}). Try again, or send /new to start over.",
}


def explain(fault: Fault | None, detail: str, *, own_login: bool = False) -> str:
    if own_login and fault == Fault.BAD_KEY:
        return SIGNED_OUT
    cause = one_line(redact(detail), 400) or "it gave no reason"
    return _ADVICE[fault or Fault.OTHER].format(detail=cause)


def describe(error: Exception) -> str:
    if isinstance(error, Refused):
        return str(error)
    if isinstance(error, AgentError):
        return explain(error.fault, error.detail)
    logger.error("A session hit an error", exc_info=error)
    return INTERNAL
