"""Keeps tokens and keys out of logs, errors and approval requests."""

import logging
import re

MASK = "[hidden]"

_SECRETS = re.compile(
    r"""
      (?<!\d)\d{5,16}(?::|%3A)[\w-]{30,}                  # a Telegram token
    | \b(?:sk|rk|re|yard)[-_](?=[\w-]{0,40}[\dA-Z])[\w-]{16,}  # a model, email or API key
    | \b(?:gh[pousr]_|github_pat_|glpat-|xox[abp]-|hf_)[\w-]{16,}
    | \bAKIA[0-9A-Z]{16}\b
    | (?<=\bBearer\ )[\w.~+/-]{12,}=*
    """,
    re.VERBOSE | re.ASCII,
)
# Each value is plain characters only, so that masking can never hide shell syntax.
_LABELLED = re.compile(
    r"""(://[\w.%-]{0,100}:)[\w.%~+=-]+(?=@)"""
    r"""|((?i:passw(?:or)?d|secret|token|(?:api|access)_?key)["']?(?:=|: ?)["']?)"""
    r"""[\w.%~+=-]{8,}""",
    re.ASCII,
)


def redact(text: str) -> str:
    return _LABELLED.sub(lambda m: (m[1] or m[2]) + MASK, _SECRETS.sub(MASK, text))


class RedactingFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return redact(super().format(record))
