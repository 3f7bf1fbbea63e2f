"""Following a model API's reply as it passes, for its counts."""

import re
from dataclasses import replace
from typing import Literal

from sessions.confinement import counts
from sessions.confinement.counts import Json, as_object, json_object
from sessions.confinement.metering import Tokens

Provider = Literal["anthropic", "openai"]

_BYTES_PER_TOKEN = 3
_ATTACHMENT = re.compile(rb';base64,[\w+/=]+|"data": ?"[\w+/=]+')
_WHOLE_BODY = re.compile(rb"\s*\{")
_FINAL_EVENTS = {"message_delta", "response.completed", "response.incomplete", "response.failed"}


class UsageReader:
    """Fed one reply, streamed or not, in pieces that may end anywhere."""

    def __init__(self, provider: Provider, request: bytes) -> None:
        self.tokens: Tokens | None = None
        """The API's latest counts."""
        self.final = False
        """Whether those are its last."""
        self.provider_worked = False
        """Whether the provider has run a tool, whose cost only the last counts show."""
        self._provider = provider
        self._request = request
        self._model = ""
        self._output_bytes = 0
        self._searches = 0
        self._usage: Json = {}
        self._pending = bytearray()
        self._streaming = False

    def feed(self, chunk: bytes) -> None:
        self._pending += chunk
        # Told by its first byte, since not every server labels its stream.
        if b"\n" in chunk and (self._streaming or not _WHOLE_BODY.match(self._pending)):
            *lines, self._pending = self._pending.split(b"\n")
            for line in lines:
                if line.startswith(b"data:"):
                    self._streaming = True
                    self._read_event(json_object(line[5:]))

    def finish(self) -> None:
        self.feed(b"\n")
        if self._pending.strip():
            whole = json_object(self._pending)
            self._output_bytes = len(self._pending)
            self._searches = sum(map(counts.is_search, counts.objects_in(whole.get("output"))))
            self.final = self._read_counts(whole)
        else:
            # A stream can hold nothing but an error, which costs nothing.
            self.final |= not (self.tokens or self._output_bytes or self._searches)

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
        known = self.tokens or Tokens(len(_ATTACHMENT.sub(b"", self._request)) // _BYTES_PER_TOKEN)
        searches = max(known.searches, self._searches)
        return replace(known, output=known.output + self.unreported_output, searches=searches)

    def _read_event(self, event: Json) -> None:
        delta = event.get("delta")
        if isinstance(delta, dict):
            pieces = [delta.get(kind) for kind in ("text", "thinking", "partial_json")]
        else:
            pieces = [delta]
        self._output_bytes += sum(
            len(piece.encode(errors="replace")) for piece in pieces if isinstance(piece, str)
        )
        if event.get("type") in ("content_block_start", "response.output_item.done"):
            block = as_object(event.get("content_block") or event.get("item"))
            self._searches += counts.is_search(block)
            self.provider_worked |= block.get("type") == "server_tool_use"
        if self._read_counts(as_object(event.get("message") or event.get("response") or event)):
            self.final = event.get("type") in _FINAL_EVENTS

    def _read_counts(self, subject: Json) -> bool:
        if isinstance(model := subject.get("model"), str) and model:
            self._model = model
        if not isinstance(usage := subject.get("usage"), dict):
            return False
        if self._provider == "openai":
            self.tokens = counts.of_openai(subject, self._searches)
        else:
            # These are running totals, and a later event may leave out those that did not change.
            self._usage |= {name: value for name, value in usage.items() if value is not None}
            self._model, self.tokens = counts.of_anthropic(self._usage, self.model)
        return True
