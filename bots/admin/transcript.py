"""One page of a session's transcript, ready for its template."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from django.core.paginator import Paginator
from django.db.models import Count, Prefetch
from django.http import QueryDict
from django.utils.html import format_html, format_html_join

from bots.telegram.rendering import render
from sessions.ledger import reports
from sessions.ledger.amounts import dollars
from sessions.models import Session, Step, Turn

TURNS = 10
STEPS = 60
"""A turn shows its last ones. The rest are on pages of its own."""

_DIFF_MARKS = {"+": "yard-added", "-": "yard-removed", "@": "text-subtle"}


def page_of(session: Session, query: QueryDict) -> dict[str, Any]:
    """Pages count back from the latest, so the first is the one that is live."""
    turns = session.turns.select_related("person").order_by("-pk")
    if turn := turns.filter(pk=_number(query.get("turn"))).first():
        page: Any = Paginator(turn.steps.order_by("-pk"), STEPS).get_page(query.get("page"))
        return {"page": page, "one_turn": True, "turns": _shown([(turn, list(page), 0)])}
    latest = Prefetch("steps", Step.objects.order_by("-pk")[:STEPS], to_attr="latest")
    page = Paginator(turns.prefetch_related(latest), TURNS).get_page(query.get("page"))
    steps = Step.objects.filter(turn__in=[turn.pk for turn in page]).order_by()
    counts = dict(steps.values_list("turn").annotate(Count("pk")))
    found = [(turn, turn.latest, counts.get(turn.pk, 0) - len(turn.latest)) for turn in page]
    return {"page": page, "turns": _shown(found)}


def _number(text: str | None) -> int:
    return int(text) if text and text.isdecimal() and len(text) < 19 else 0


def _shown(found: list[tuple[Turn, list[Step], int]]) -> list[dict[str, Any]]:
    costs = reports.costs_of_turns([turn.pk for turn, _, _ in found])
    return [
        {
            "turn": turn,
            "author": _author(turn),
            "cost": dollars(costs[turn.pk]) if turn.pk in costs else "",
            "steps": [(step, _body(step)) for step in reversed(steps)],
            "earlier": earlier,
        }
        for turn, steps, earlier in reversed(found)
    ]


def _author(turn: Turn) -> str:
    if turn.origin == Turn.Origin.ADMIN:
        return f"{turn.extras.get('author', 'Someone')}, from the admin"
    if turn.origin == Turn.Origin.CHAT and turn.person:
        return turn.person.name or str(turn.person)
    return turn.get_origin_display()


def _body(step: Step) -> str:
    if step.kind == Step.Kind.TEXT:
        return formatted(step.text)
    return coloured(step.detail) if step.tool_kind == "edit" else step.detail


def coloured(diff: str) -> str:
    lines = ((_DIFF_MARKS.get(line[:1], ""), line) for line in diff.splitlines(keepends=True))
    return format_html_join("", '<span class="{}">{}</span>', lines)


def formatted(markdown: str) -> str:
    """As Telegram shows it. Every character is escaped, and the only markup is our own."""
    runs = (_runs(chunk.params()) for chunk in render(markdown))
    return format_html_join(
        "\n", "{}", ([format_html_join("", "{}", ([run] for run in each))] for each in runs)
    )


def _runs(message: dict[str, Any]) -> Iterator[str]:
    units = message["text"].encode("utf-16-le")
    spans = [(e["offset"], e["offset"] + e["length"], e) for e in message.get("entities") or ()]
    cuts = sorted({0, len(units) // 2, *(cut for *ends, _ in spans for cut in ends)})
    for start, end in pairwise(cuts):
        entities = [entity for first, last, entity in spans if first <= start < last]
        classes = " ".join(f"yard-{entity['type']}" for entity in entities)
        text = units[2 * start : 2 * end].decode("utf-16-le")
        run = format_html('<span class="{}">{}</span>', classes, text)
        url = next((entity["url"] for entity in entities if entity.get("url")), "")
        if url.startswith(("https://", "http://")):
            run = format_html('<a href="{}" class="text-link" rel="noreferrer">{}</a>', url, run)
        yield run
