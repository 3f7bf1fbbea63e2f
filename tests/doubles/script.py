"""Prompts that tell a fake model how to answer them.

The script travels inside the prompt, so concurrent sessions, resumes and forks need no set-up.
Step N answers the Nth model call after that prompt. A prompt with no script, or a script that
has run out, is answered with "ok". A turn that the agent starts by itself takes the next step:

    script({"shell": "sleep 1", "background": True}, {"text": "Started."}, {"text": "It ended."})

What to say (these combine with one tool call):
    text, thinking   streamed word by word; an empty text is left out
    repeat           say the text this many times, one delta each

A tool call, for either API:
    shell            run a command; with `background`, without waiting for it (Claude)
    write, content   create a file
    ask, options     put a question; `multiple` allows several choices (Claude)
    plan             put a plan up for review, in plan mode
    call, input      call one of Botyard's own tools
    tool, input      call one of the agent's tools by its own name

How to reply:
    delay            seconds between deltas
    gate             wait after the first delta until `api.open(name)`
    usage            counts to report: input, output, cache_read, cache_write
    headers          extra response headers
    status, times    fail with this HTTP status, `times` times (default: always)
    breaks, times    fail after the first delta: "cut" drops the connection, "end" closes the
                     stream as if it were whole, and "error" sends an error event
    message, code    the failure's words and its code
    stop             why the reply ends early: a stop reason, or that of an incomplete response
    extra            more fields for the usage (Anthropic) or for the response (OpenAI)
"""

import json
import re

MARKER = "SCRIPT:"
# Agents add notes of their own to a conversation, in the user's name.
AGENT_NOTE = re.compile(
    r"\s*(<|\[Request interrupted|\[SYSTEM|\[Image:|Base directory for this skill|$)"
)
REPLY = object()


def script(*steps) -> str:
    return MARKER + json.dumps(steps)


def last_script(text):
    """The last script in `text`, not counting those nested in another, or None."""
    steps, position = None, 0
    while (start := text.find(MARKER, position)) >= 0:
        position = start + len(MARKER)
        try:
            steps, position = json.JSONDecoder().raw_decode(text, position)
        except ValueError:
            continue
    return steps


def next_step(history):
    """Pick the step for a conversation, given as its user texts and a `REPLY` for each reply."""
    replies = 0
    for entry in reversed(history):
        if entry is REPLY:
            replies += 1
        elif (steps := last_script(entry)) is not None:
            return steps[replies] if replies < len(steps) else {}
        elif not AGENT_NOTE.match(entry):
            break
    return {}


def pieces(text, repeat=1):
    """The deltas in which a text is streamed."""
    return [text] * repeat if repeat > 1 else re.findall(r"\s*\S+|\s+", text)
