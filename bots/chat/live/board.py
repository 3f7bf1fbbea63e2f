"""The activity board: one message for each turn that uses tools, edited as it goes."""

from pathlib import PurePath

from bots import outbox
from bots.chat import buttons
from bots.chat.visit import Visit
from bots.models import Chat
from bots.telegram.rendering import Part, bold, code, compose, italic
from botyard.core.redaction import redact
from botyard.core.text import clip, count, duration, one_line
from sessions.actions import turns
from sessions.agents.events import ToolKind
from sessions.ledger import reports
from sessions.ledger.amounts import dollars
from sessions.models import Step, Turn
from sessions.runtime.blueprint import place_of

QUIET, NORMAL, FULL = LEVELS = ("quiet", "normal", "full")
# For each level: how many of the latest steps, and the characters of a summary and of a result.
SIZES = {NORMAL: (12, 70, 60), FULL: (8, 140, 260)}
MARKS: dict[str, str] = {Step.State.RUNNING: "⏳", Step.State.DONE: "✓", Step.State.FAILED: "✗"}


def show(chat: Chat, turn: Turn) -> None:
    if not turn.tools_ran:
        return
    if chat.verbose == QUIET or turn.quiet:
        # It may have been shown before the chat or the turn was silenced.
        if turn.state != Turn.State.RUNNING:
            shown = outbox.previews(chat.bot_id).filter(key=_key(turn))
            outbox.conclude(shown, f"{turn.get_state_display()}.")
        return
    steps = turn.steps.exclude(kind=Step.Kind.TEXT).defer("detail")
    most = SIZES[chat.verbose][0]
    latest = list(steps.exclude(kind=Step.Kind.TODOS).order_by("-pk")[:most])[::-1]
    todos = steps.filter(kind=Step.Kind.TODOS).first()
    if not (latest or todos):
        return
    earlier = steps.count() - len(latest) - bool(todos)
    running = turn.state == Turn.State.RUNNING
    # Emoji count double, so the board is cut until it is one message.
    while len(chunks := compose(*_parts(chat, turn, latest, earlier, todos))) > 1:
        latest, earlier = latest[1:], earlier + 1
    outbox.send(
        chat.bot_id,
        chat.address,
        chunks,
        key=_key(turn),
        preview=running,
        unhurried=True,
        silent=True,
        buttons=[[outbox.button("Stop", "stop", turn.pk)]] if running else [],
    )


def _key(turn: Turn) -> str:
    return f"board:{turn.pk}"


def _parts(
    chat: Chat, turn: Turn, latest: list[Step], earlier: int, todos: Step | None
) -> list[Part]:
    parts: list[Part] = [italic(f"{count(earlier, 'earlier step')}\n")] if earlier else []
    for step in latest:
        parts += [*_line(step, turn, *SIZES[chat.verbose][1:]), "\n"]
    if todos:
        parts += ["\n", clip(redact(todos.text), 600), "\n"]
    if turn.state != Turn.State.RUNNING:
        parts += ["\n", italic(_footer(turn))]
    return parts


def _line(step: Step, turn: Turn, summary_size: int, result_size: int) -> list[Part]:
    def short(text: str, size: int) -> str:
        return one_line(redact(text[: size * 8]), size)

    if step.kind == Step.Kind.THINKING:
        return ["💭 ", italic(short(step.text, summary_size))]
    if step.kind == Step.Kind.NOTE:
        return ["• ", short(step.text, 200)]
    cut_off = step.state == Step.State.RUNNING and turn.state != Turn.State.RUNNING
    mark = MARKS[Step.State.FAILED if cut_off else step.state]
    name = short(step.tool.rpartition("__")[2], 40)
    line: list[Part] = [f"{'   ↳ ' if step.parent else ''}{mark} ", bold(name), " "]
    on_a_file = step.tool_kind in (ToolKind.READ, ToolKind.EDIT)
    line.append(
        "the plan" if on_a_file and _is_plan(step, turn) else code(short(step.text, summary_size))
    )
    if not step.output.strip() or (on_a_file and step.state == Step.State.DONE):
        return line
    return [*line, f" → {short(step.output, result_size)}"]


def _is_plan(step: Step, turn: Turn) -> bool:
    path = PurePath(step.text)
    return path.is_absolute() and path.parent == place_of(turn.session).state / "plans"


def _footer(turn: Turn) -> str:
    facts = [turn.get_state_display()]
    if turn.started_at and turn.ended_at:
        facts.append(duration(max(1, (turn.ended_at - turn.started_at).total_seconds())))
    facts.append(dollars(reports.cost_of_turn(turn.pk)))
    if limit := turn.session.context_limit:
        facts.append(f"context {max(0.01, turn.session.context_tokens / limit):.0%}")
    return " · ".join(facts)


@buttons.on_press("stop", while_asleep=True)
def stop(visit: Visit, turn_id: int) -> str:
    here = Turn.objects.filter(session__bot=visit.bot, session__address=visit.chat.address)
    turn = here.filter(pk=turn_id, state=Turn.State.RUNNING).first()
    return "" if turn and turns.stop(visit.actor, turn.session) else "That turn has ended."
