import json

from hypothesis import given, settings
from hypothesis import strategies as st

from sessions.confinement.metering import Tokens
from sessions.confinement.usage import UsageReader

EARLY = {
    "input_tokens": 7,
    "output_tokens": 1,
    "cache_creation_input_tokens": 5,
    "cache_creation": {"ephemeral_1h_input_tokens": 3},
}
START = {"type": "message_start", "message": {"model": "real", "usage": EARLY}}
SEARCH = {
    "type": "content_block_start",
    "content_block": {"type": "server_tool_use", "name": "web_search"},
}


def end(**usage):
    return {"type": "message_delta", "usage": {"input_tokens": None, "output_tokens": 40, **usage}}


def stream(*events):
    return "".join(f"data: {json.dumps(event)}\r\n\r\n" for event in events).encode()


def read(provider, reply, size=1000, request=b""):
    reader = UsageReader(provider, request)
    for offset in range(0, len(reply), size):
        reader.feed(reply[offset : offset + size])
    reader.finish()
    return reader


@settings(derandomize=True, database=None, max_examples=30, deadline=None)
@given(size=st.integers(1, 200))
def test_it_reads_counts_however_the_reply_is_cut(size):
    last = end(speed="fast", inference_geo="us", server_tool_use={"web_search_requests": 2})
    lookalike = {"type": "content_block_delta", "delta": {"text": '\ndata: {"usage": {}}\n'}}
    whole = {"model": "real", "usage": EARLY | last["usage"] | {"input_tokens": 7}}
    expected = Tokens(7, 40, 0, 5, cache_write_1h=3, searches=2, tier="fast", us_only=True)
    for reply in (stream(START, last, lookalike), json.dumps(whole, indent=2).encode()):
        reader = read("anthropic", reply, size)
        assert (reader.model, reader.tokens, reader.final) == ("real", expected, True)


def test_it_counts_the_work_that_anthropics_totals_leave_out():
    def asides(*steps):
        fields = ("type", "model", "output_tokens")
        iterations = [dict(zip(fields, step, strict=True)) for step in steps]
        reader = read("anthropic", stream(START, end(iterations=iterations)))
        return reader.model, [(model, aside.output) for model, aside in reader.tokens.asides]

    helped = [("compaction", None, 10), ("message", "real", 40), ("advisor_message", "wise", 20)]
    assert asides(*helped) == ("real", [("real", 10), ("wise", 20)])
    declined = [("message", "real", 0), ("message", "next", 9), ("fallback_message", "last", 40)]
    assert asides(*declined) == ("last", [("next", 9)])


def test_it_counts_openais_searches_as_billed_or_else_as_seen():
    items = [{"type": "web_search_call", "action": {"type": t}} for t in ("search", "open_page")]
    done = [{"type": "response.output_item.done", "item": item} for item in items]
    response = {"usage": {"output_tokens": 1}, "service_tier": "priority", "output": items}
    billed = {**response, "tool_usage": {"web_search": {"num_requests": 4}}}
    for last, searches in ((response, 1), (billed, 4)):
        expected = Tokens(output=1, searches=searches, tier="priority")
        streamed = stream(*done, {"type": "response.completed", "response": last})
        for reply in (streamed, json.dumps(last).encode()):
            assert read("openai", reply).tokens == expected
    cut = read("openai", stream(*done))
    assert (cut.final, cut.estimate()) == (False, Tokens(searches=1))


def test_it_estimates_text_but_not_images_and_never_a_bare_error():
    failed = stream({"type": "response.failed", "response": {"usage": None}})
    for image in (b";base64,", b'"data":"'):
        reader = read("openai", failed, request=b"x" * 300 + image + b"A" * 9000)
        assert reader.estimate() == Tokens(input=100)
        assert (reader.final, reader.tokens) == (True, None)


def test_it_estimates_a_whole_reply_that_it_cannot_read():
    # Python refuses so long a number, which a model can be asked to put in a tool's input.
    reply = b'{"content": [{"input": {"n": %b}}], "usage": {"output_tokens": 9}}' % (b"7" * 6000)
    reader = read("anthropic", reply, request=b"x" * 300)
    assert (reader.final, reader.estimate()) == (False, Tokens(input=100, output=len(reply) // 3))
