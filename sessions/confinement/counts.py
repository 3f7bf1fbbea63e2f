"""What each API's report of its usage means."""

import json
from dataclasses import replace
from typing import Any

from sessions.confinement.metering import Tokens

Json = dict[str, Any]


def json_object(text: bytes | bytearray) -> Json:
    """The object in `text`, or an empty one if it holds anything else."""
    try:
        return as_object(json.loads(text))
    except (ValueError, RecursionError):
        return {}


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def objects_in(value: object) -> list[Json]:
    return [each for each in value if isinstance(each, dict)] if isinstance(value, list) else []


def of_anthropic(usage: Json, model: str) -> tuple[str, Tokens]:
    """The model that answered, which after a fallback is not the one asked for, and its counts."""
    steps = objects_in(usage.get("iterations"))
    fallbacks = [step for step in steps if step.get("type") == "fallback_message"]
    # The totals leave out compaction, advisors and attempts that were declined part of the way.
    asides = tuple(
        (str(step.get("model") or model), _anthropic_tokens(step))
        for step in steps
        if step.get("type") in ("compaction", "advisor_message")
        or (fallbacks and step.get("type") == "message" and _count(step, "output_tokens"))
    )
    return str((fallbacks and fallbacks[-1].get("model")) or model), replace(
        _anthropic_tokens(usage),
        searches=_count(usage.get("server_tool_use"), "web_search_requests"),
        tier=str(usage.get("speed") or ""),
        us_only=usage.get("inference_geo") == "us",
        asides=asides,
    )


def _anthropic_tokens(usage: Json) -> Tokens:
    written = _count(usage, "cache_creation_input_tokens")
    for_an_hour = _count(usage.get("cache_creation"), "ephemeral_1h_input_tokens")
    return Tokens(
        input=_count(usage, "input_tokens"),
        output=_count(usage, "output_tokens"),
        cache_read=_count(usage, "cache_read_input_tokens"),
        cache_write=written,
        cache_write_1h=min(written, for_an_hour),
    )


def of_openai(response: Json, searches_seen: int) -> Tokens:
    usage = response["usage"]
    details = usage.get("input_tokens_details")
    read, written = _count(details, "cached_tokens"), _count(details, "cache_write_tokens")
    billed = as_object(response.get("tool_usage")).get("web_search")
    return Tokens(
        # OpenAI's input includes the cached part.
        input=max(0, _count(usage, "input_tokens") - read - written),
        output=_count(usage, "output_tokens"),
        cache_read=read,
        cache_write=written,
        searches=_count(billed, "num_requests") if billed else searches_seen,
        tier=str(response.get("service_tier") or ""),
    )


def is_search(block: Json) -> bool:
    """Whether a block of either API's output is a web search. Opening a page has no fee."""
    if block.get("type") == "web_search_call":
        return bool(as_object(block.get("action")).get("type", "search") == "search")
    return (block.get("type"), block.get("name")) == ("server_tool_use", "web_search")


def _count(counts: object, name: str) -> int:
    value = as_object(counts).get(name)
    return max(0, value) if isinstance(value, int) else 0
