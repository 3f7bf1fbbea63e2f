"""Reading token counts out of a model API's reply as it passes."""

import json
import re
from dataclasses import replace
from typing import Any, Literal

from sessions.confinement.metering import Tokens

Provider = Literal["anthropic", "openai"]

_BYTES_PER_TOKEN = 3
_ATTACHMENT = re.compile(rb";base64,[\w+/=]+")
_FINAL_EVENTS = {"message_delta", "response.completed", "response.incomplete", "response.failed"}


class UsageReader:
    """Fed one reply, streamed or not, in pieces that may end anywhere."""

    def __init__(self, provider: Provider, request: bytes) -> None:
        self.tokens: Tokens | None = None
        """The API's latest counts."""
        self.final = False
        """Whether those are its last."""
        self.streaming = False
        self._provider = provider
        self._request = request
        self._model = ""
        self._output_bytes = 0
        self._counts: dict[str, Any] = {}
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        if self.streaming and b"\n" in chunk:
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self._read_event(json_object(line[5:]))

    def finish(self) -> None:
        if self.streaming:
            self.feed(b"\n")
            # A stream can hold nothing but an error, which costs nothing.
            self.final |= self.tokens is None and not self._output_bytes
        else:
            self._output_bytes = len(self._pending)
            self.final = self._read_counts(json_object(self._pending))

    @property
    def model(self) -> str:
        """As the reply names it. The request, which is long, is parsed only if it does not."""
        return self._model or str(json_object(self._request).get("model", "unknown"))

    @property
    def unreported_output(self) -> int:
        """Roughly how many tokens have been sent beyond those that the API has counted."""
        reported = self.tokens.output if self.tokens else 0
        return 0 if self.final else max(0, self._output_bytes // _BYTES_PER_TOKEN - reported)

    def estimate(self) -> Tokens:
        """Counts for a reply that ended without its final ones."""
        # An image costs far fewer tokens than its size suggests.
        text = _ATTACHMENT.sub(b"", self._request)
        known = self.tokens or Tokens(input=len(text) // _BYTES_PER_TOKEN)
        return replace(known, output=known.output + self.unreported_output)

    def _read_event(self, event: dict[str, Any]) -> None:
        delta = event.get("delta")
        if isinstance(delta, dict):
            pieces = [delta.get(kind) for kind in ("text", "thinking", "partial_json")]
        else:
            pieces = [delta]
        self._output_bytes += sum(
            len(piece.encode(errors="replace")) for piece in pieces if isinstance(piece, str)
        )
        subject = event.get("message") or event.get("response") or event
        if isinstance(subject, dict) and self._read_counts(subject):
            self.final = event.get("type") in _FINAL_EVENTS

    def _read_counts(self, subject: dict[str, Any]) -> bool:
        if isinstance(model := subject.get("model"), str) and model:
            self._model = model
        if not isinstance(usage := subject.get("usage"), dict):
            return False
        # Counts are running totals, and a later event may leave out those that did not change.
        self._counts |= {name: value for name, value in usage.items() if value is not None}
        read = _anthropic_tokens if self._provider == "anthropic" else _openai_tokens
        self.tokens = read(self._counts)
        return True


def json_object(text: bytes | bytearray) -> dict[str, Any]:
    """The object in `text`, or an empty one if it holds anything else."""
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return {}
    return value if isinstance(value, dict) else {}


def _anthropic_tokens(usage: dict[str, Any]) -> Tokens:
    # Compaction on the server is billed, but listed only among the iterations.
    parts = [usage] + [
        part
        for part in usage.get("iterations") or ()
        if isinstance(part, dict) and part.get("type") == "compaction"
    ]
    return Tokens(
        input=sum(_count(part, "input_tokens") for part in parts),
        output=sum(_count(part, "output_tokens") for part in parts),
        cache_read=sum(_count(part, "cache_read_input_tokens") for part in parts),
        cache_write=sum(_count(part, "cache_creation_input_tokens") for part in parts),
    )


def _openai_tokens(usage: dict[str, Any]) -> Tokens:
    details = usage.get("input_tokens_details")
    read, written = _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
    return Tokens(
        # OpenAI's input includes the cached part.
        input=max(0, _count(usage, "input_tokens") - read - written),
        output=_count(usage, "output_tokens"),
        cache_read=read,
        cache_write=written,
    )


def _count(counts: object, name: str) -> int:
    value = counts.get(name) if isinstance(counts, dict) else None
    return max(0, value) if isinstance(value, int) else 0
