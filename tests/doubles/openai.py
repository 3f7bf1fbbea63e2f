"""A scripted Responses API, complete enough to drive the real Codex, and transcription."""

import json
from itertools import groupby

from aiohttp import web

from tests.doubles.model import RECORD, FakeModel, new_id
from tests.doubles.script import REPLY, next_step, pieces

MODELS = ("gpt-5", "gpt-5-mini", "whisper-1")
REPLY_ITEMS = {"reasoning", "function_call", "custom_tool_call"}


class FakeOpenAI(FakeModel):
    transcript = "Hello from a voice note."
    """What every recording is heard to say."""

    def routes(self):
        return [
            web.get("/v1/models", self._models),
            web.post("/v1/responses", self._responses),
            web.post("/v1/audio/transcriptions", self._transcribe),
        ]

    def error_body(self, status, message, code):
        kind = "server_error" if status >= 500 else "invalid_request_error"
        return {"error": {"type": kind, "message": message, "code": code, "param": None}}

    def error_event(self, message, code):
        error = {"code": code or "server_error", "message": message}
        return "response.failed", {"response": {"status": "failed", "error": error, "usage": None}}

    async def _models(self, http):
        data = [{"object": "model", "id": name} for name in MODELS]
        return web.json_response({"object": "list", "data": data})

    async def _transcribe(self, http):
        if http[RECORD].body.get("response_format") == "text":
            return web.Response(text=self.transcript)
        return web.json_response({"text": self.transcript})

    async def _responses(self, http):
        step = next_step(list(_history(http[RECORD].body["input"])))
        return await self.play(http, step, _answer)


def _is_reply(item):
    return item.get("role") == "assistant" or item.get("type") in REPLY_ITEMS


def _history(items):
    if isinstance(items, str):
        yield items
        return
    for is_reply, run in groupby(items, _is_reply):
        if is_reply:
            yield REPLY
            continue
        for item in run:
            yield from _prompts(item)


def _prompts(item):
    if item.get("type") == "agent_message":  # A subagent's task.
        yield from (part.get("encrypted_content", "") for part in item["content"])
    elif item.get("role") == "user" and isinstance(item["content"], str):
        yield item["content"]
    elif item.get("role") == "user":
        yield from (part["text"] for part in item["content"] if "text" in part)


def _tool_call(step):
    if "shell" in step:
        return "exec_command", {"cmd": step["shell"]}
    if "write" in step:
        lines = "".join(f"+{line}\n" for line in step.get("content", "").splitlines())
        patch = f"*** Begin Patch\n*** Add File: {step['write']}\n{lines}*** End Patch\n"
        return "apply_patch", patch
    if "ask" in step:
        labels = step.get("options", ["Yes", "No"])
        options = [{"label": label, "description": f"Choose {label}"} for label in labels]
        question = {"id": "q", "header": "Question", "question": step["ask"], "options": options}
        return "request_user_input", {"questions": [question]}
    name = step.get("call") or step.get("tool")
    return (name, step.get("input", {})) if name else None


def _items(step):
    """Each output item: whole, empty as it opens, the kind of its deltas, and those deltas."""
    call = _tool_call(step)
    if "plan" in step:
        step = {**step, "text": f"<proposed_plan>\n{step['plan']}\n</proposed_plan>"}
    if "thinking" in step:
        empty = {"type": "reasoning", "id": new_id("rs"), "summary": []}
        whole = {**empty, "summary": [{"type": "summary_text", "text": step["thinking"]}]}
        yield whole, empty, "reasoning_summary_text", pieces(step["thinking"])
    if step.get("text", not call):
        parts = pieces(step.get("text", "ok"), step.get("repeat", 1))
        empty = {"type": "message", "id": new_id("msg"), "role": "assistant", "content": []}
        whole = {**empty, "content": [{"type": "output_text", "text": "".join(parts)}]}
        yield whole, empty, "output_text", parts
    if call:
        name, arguments = call
        item = {"id": new_id("fc"), "call_id": new_id("call"), "name": name}
        if isinstance(arguments, str):
            kind, field, text = "custom_tool_call", "input", arguments
        else:
            kind, field, text = "function_call", "arguments", json.dumps(arguments)
        item["type"] = kind
        if "." in name:
            item["namespace"], item["name"] = name.split(".")
        yield {**item, field: text}, {**item, field: ""}, f"{kind}_{field}", [text]


def _wire_usage(usage):
    read = usage["input"] + usage["cache_read"]
    return {
        "input_tokens": read,
        "input_tokens_details": {"cached_tokens": usage["cache_read"]},
        "output_tokens": usage["output"],
        "output_tokens_details": {"reasoning_tokens": 0},
        "total_tokens": read + usage["output"],
    }


async def _answer(reply):
    reply.usage["cache_write"] = 0  # This API has no such count.
    items = list(_items(reply.step))
    opening = {"id": new_id("resp"), "object": "response", "model": reply.request.body["model"]}
    output = [whole for whole, *_ in items]
    final = {**opening, "status": "completed", "output": output, "usage": _wire_usage(reply.usage)}
    final |= reply.step.get("extra", {})
    if "stop" in reply.step:
        final |= {"status": "incomplete", "incomplete_details": {"reason": reply.step["stop"]}}
    if not reply.request.body.get("stream"):
        return final

    await reply.send("response.created", response={**opening, "status": "in_progress"})
    for index, (whole, empty, kind, deltas) in enumerate(items):
        await reply.send("response.output_item.added", output_index=index, item=empty)
        where = {"item_id": whole["id"], "output_index": index}
        where["summary_index" if whole["type"] == "reasoning" else "content_index"] = 0
        is_text = kind == "output_text"
        for delta in deltas:
            await reply.send_delta(f"response.{kind}.delta", is_text=is_text, delta=delta, **where)
        await reply.send("response.output_item.done", output_index=index, item=whole)
    await reply.send(f"response.{final['status']}", response=final)
    reply.count(reply.usage)
    return None
