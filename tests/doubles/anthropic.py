"""A scripted Messages API, complete enough to drive the real Claude CLI."""

import json
import re

from aiohttp import web

from tests.doubles.model import RECORD, FakeModel, new_id
from tests.doubles.script import REPLY, next_step, pieces

MODELS = ("claude-opus-4-5", "claude-sonnet-4-5", "claude-haiku-4-5")
ERROR_TYPES = {
    400: "invalid_request_error",
    401: "authentication_error",
    402: "billing_error",
    403: "permission_error",
    404: "not_found_error",
    413: "request_too_large",
    429: "rate_limit_error",
    529: "overloaded_error",
}


class FakeAnthropic(FakeModel):
    def routes(self):
        return [
            web.get("/v1/models", self._models),
            web.post("/v1/messages", self._messages),
            web.post("/v1/messages/count_tokens", self._count_tokens),
        ]

    def error_body(self, status, message, code):
        error = {"type": ERROR_TYPES.get(status, "api_error"), "message": message}
        return {"type": "error", "error": error}

    def error_event(self, message, code):
        return "error", {"error": {"type": code or "api_error", "message": message}}

    async def _models(self, http):
        data = [{"type": "model", "id": name, "display_name": name} for name in MODELS]
        return web.json_response({"data": data, "has_more": False})

    async def _count_tokens(self, http):
        return web.json_response({"input_tokens": len(await http.read()) // 4})

    async def _messages(self, http):
        step = next_step(list(_history(http[RECORD].body["messages"])))
        return await self.play(http, step, _answer)


def _history(messages):
    for message in messages:
        content = message["content"]
        if message["role"] == "assistant":
            yield REPLY
        elif message["role"] == "user" and isinstance(content, str):
            yield content
        elif message["role"] == "user":
            yield from (block["text"] for block in content if block["type"] == "text")


def _tool_call(step):
    if "shell" in step:
        background = {"run_in_background": True} if step.get("background") else {}
        return "Bash", {"command": step["shell"], **background}
    if "write" in step:
        return "Write", {"file_path": step["write"], "content": step.get("content", "")}
    if "ask" in step:
        labels = step.get("options", ["Yes", "No"])
        question = {
            "question": step["ask"],
            "header": "Question",
            "options": [{"label": label, "description": f"Choose {label}"} for label in labels],
            "multiSelect": step.get("multiple", False),
        }
        return "AskUserQuestion", {"questions": [question]}
    if "call" in step:
        return f"mcp__botyard__{step['call']}", step.get("input", {})
    return (step["tool"], step.get("input", {})) if "tool" in step else None


def _tool_calls(step, body):
    if "plan" in step:
        # The CLI names the file in its instructions, and shows the user what is in it.
        file = re.findall(r"/[\w./-]+/plans/[\w-]+\.md", json.dumps(body["messages"]))[-1]
        return [("Write", {"file_path": file, "content": step["plan"]}), ("ExitPlanMode", {})]
    return [call] if (call := _tool_call(step)) else []


def _blocks(step, calls):
    """Each content block: whole, empty as it opens, and the deltas that fill it."""
    if "thinking" in step:
        whole = {"type": "thinking", "thinking": step["thinking"], "signature": "fake"}
        deltas = [{"type": "thinking_delta", "thinking": p} for p in pieces(step["thinking"])]
        signature = {"type": "signature_delta", "signature": "fake"}
        yield whole, {**whole, "thinking": "", "signature": ""}, [*deltas, signature]
    if step.get("text", not calls):
        parts = pieces(step.get("text", "ok"), step.get("repeat", 1))
        deltas = [{"type": "text_delta", "text": part} for part in parts]
        yield {"type": "text", "text": "".join(parts)}, {"type": "text", "text": ""}, deltas
    for call in calls:
        whole = {"type": "tool_use", "id": new_id("toolu"), "name": call[0], "input": call[1]}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(call[1])}
        yield whole, {**whole, "input": {}}, [delta]


def _wire_usage(usage):
    return {
        "input_tokens": usage["input"],
        "output_tokens": usage["output"],
        "cache_read_input_tokens": usage["cache_read"],
        "cache_creation_input_tokens": usage["cache_write"],
    }


async def _answer(reply):
    calls = _tool_calls(reply.step, reply.request.body)
    blocks = list(_blocks(reply.step, calls))
    reason = reply.step.get("stop", "tool_use" if calls else "end_turn")
    counts = _wire_usage(reply.usage) | reply.step.get("extra", {})
    stop = {"stop_reason": reason, "stop_sequence": None}
    model = reply.request.body["model"]
    message = {"id": new_id("msg"), "type": "message", "role": "assistant", "model": model}
    if not reply.request.body.get("stream"):
        content = [whole for whole, _, _ in blocks]
        return {**message, **stop, "content": content, "usage": counts}

    early = {**reply.usage, "output": 1}
    opening = {"content": [], "stop_reason": None, "usage": _wire_usage(early)}
    await reply.send("message_start", message={**message, **opening})
    reply.count(early)
    for index, (whole, empty, deltas) in enumerate(blocks):
        await reply.send("content_block_start", index=index, content_block=empty)
        is_text = whole["type"] == "text"
        for delta in deltas:
            await reply.send_delta(
                "content_block_delta", is_text=is_text, index=index, delta=delta
            )
        await reply.send("content_block_stop", index=index)
    await reply.send("message_delta", delta=stop, usage=counts)
    reply.count(reply.usage)
    await reply.send("message_stop")
    return None
