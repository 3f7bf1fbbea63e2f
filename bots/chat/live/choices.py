"""An answer that ends by asking which of a numbered list, as buttons."""

import re

from bots import outbox
from bots.chat import buttons, conversation
from bots.chat.visit import Visit
from sessions.models import Step, Turn

MAX_CHOICES = 9
TAIL = 4000
_ITEM = re.compile(r"\**(\d)[.)]\**\s+(.+)")


def parse(answer: str) -> list[str]:
    """The question is the line after the list or, if the list ends the answer, the one before."""
    lines = [line for line in answer[-TAIL:].splitlines() if line.strip()]
    # Indented lines go on from an item, and are no choice of their own.
    lines = [line.strip() for line in lines if not line.startswith(("  ", "\t"))]
    asked = bool(lines and not _ITEM.fullmatch(lines[-1]) and _asks(lines.pop()))
    items: list[re.Match[str]] = []
    while lines and (item := _ITEM.fullmatch(lines[-1])):
        items.insert(0, item)
        lines.pop()
    ends_answer = bool(items) and answer.rstrip().endswith(items[-1][0])
    asked = asked or (ends_answer and bool(lines) and _asks(lines[-1]))
    in_order = [int(item[1]) for item in items] == list(range(1, len(items) + 1))
    if not (asked and in_order and 2 <= len(items) <= MAX_CHOICES):
        return []
    return [re.sub(r"\*\*|`", "", item[2]) for item in items]


def _asks(line: str) -> bool:
    return line.rstrip("*_) ").endswith(("?", "？"))


def offered(turn: Turn, answer: str) -> outbox.Keyboard:
    items = enumerate(parse(answer), 1)
    return [[outbox.button(f"{n}. {text}", "choice", turn.pk, n)] for n, text in items]


@buttons.on_press("choice")
def choose(visit: Visit, turn_id: int, number: int) -> str:
    step = buttons.once(visit, turn_id, "chosen").steps.filter(kind=Step.Kind.TEXT).last()
    items = parse(step.text) if step else []
    if not 1 <= number <= len(items):
        return buttons.STALE
    choice = f"{number}. {items[number - 1]}"
    buttons.remove(visit)
    visit.say(f"→ {choice}", silent=True)
    conversation.ask(visit, choice)
    return ""
