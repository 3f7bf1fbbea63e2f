"""Sessions. They are shown from this app because a session's page names its bot and chat."""

from collections.abc import Sequence
from typing import Any

from django import forms
from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.db.models import Exists, OuterRef, Q, QuerySet, Sum
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect

from access.admin.base import TenantAdmin
from access.admin.display import admin_url, ago, label, link
from access.admin.forms import PlainForm
from access.admin.live import render_live
from access.admin.menu import Menu
from access.admin.operations import operation
from access.admin.panels import Panel
from access.admin.scope import actor_of, scope_of
from bots.actions.console import write
from bots.admin import reading, requests, transcript
from bots.models import Chat
from bots.telegram.address import Address
from botyard.core.text import one_line
from sessions.actions import console, turns
from sessions.ledger import reports
from sessions.ledger.amounts import dollars
from sessions.models import Approval, Session, Turn, Usage


class WriteForm(PlainForm):
    text = forms.CharField(
        label="Message",
        widget=forms.Textarea,
        help_text="If the session has a chat, the chat sees this and the answer.",
    )

    def prepare(self, request: HttpRequest) -> None:
        _require_reader(request, self.subject)


def _require_reader(request: HttpRequest, session: Session) -> None:
    if not scope_of(request).reads(session.tenant_id):
        raise PermissionDenied


@admin.register(Session)
class SessionAdmin(TenantAdmin):
    menu = Menu("", "chat", order=10)
    empty_text = "A session starts with a message to a bot, or Try in the browser on a workspace."
    add_role = change_role = None
    list_display = ["about", "through", "chat", "workspace", "state", "spent", "last_active"]
    list_select_related = ["workspace", "bot"]
    list_filter = ["agent", "active_at"]
    search_fields = ["title"]
    search_help_text = "Title, bot or workspace"
    ordering = ["-active_at", "-pk"]
    sortable_by = ["last_active"]
    panels = [
        Panel(
            "bots.Bot",
            "bot",
            ["number", "chat", "state", "last_active"],
            hide_empty=True,
            order=80,
        ),
        Panel(
            "agent_sessions.Workspace",
            "workspace",
            ["number", "through", "chat", "state", "last_active"],
            hide_empty=True,
            order=80,
        ),
    ]

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        busy = Exists(Turn.objects.filter(session=OuterRef("pk"), state__in=Turn.OPEN))
        rows: QuerySet[Any] = super().get_queryset(request).annotate(busy=busy)
        return rows

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Any], search_term: str
    ) -> tuple[QuerySet[Any], bool]:
        """A title is a prompt's first words, so searching it takes the right to read it."""
        if not (words := search_term.strip()):
            return queryset, False
        titled = Q(title__icontains=words, tenant__in=scope_of(request).readable)
        named = Q(bot__name__icontains=words) | Q(workspace__name__icontains=words)
        return queryset.filter(titled | named), False

    def load_columns(self, rows: Sequence[Any]) -> None:
        places = {row: (row.bot_id, Address.parse(row.address)) for row in rows if row.address}
        chats = Chat.objects.filter(
            bot__in={bot for bot, _ in places.values()},
            chat_id__in={address.chat_id for _, address in places.values()},
        )
        known = {(chat.bot_id, chat.address): chat for chat in chats}
        for row in rows:
            row.shown_chat = known.get(places[row]) if row in places else None

    def get_changelist_instance(self, request: HttpRequest) -> Any:
        listing = super().get_changelist_instance(request)
        calls = Usage.objects.filter(session__in=[row.pk for row in listing.result_list])
        costs = dict(calls.values_list("session").annotate(Sum("cost")))
        titles = reading.titles(request, listing.result_list)
        for row in listing.result_list:
            row.cost, row.called = costs.get(row.pk, 0), titles[row.pk]
        return listing

    @admin.display(description="session")
    def about(self, session: Any) -> str:
        return one_line(session.called, 60)

    @admin.display(description="session")
    def number(self, session: Session) -> str:
        return str(session)

    @admin.display(description="bot")
    def through(self, session: Session) -> str:
        return link(session.bot) if session.bot else "None"

    def chat(self, session: Any) -> str:
        return str(session.shown_chat or "None")

    def state(self, session: Any) -> str:
        return label("working", "success") if session.busy else label("idle")

    @admin.display(description="cost")
    def spent(self, session: Any) -> str:
        return dollars(session.cost)

    @admin.display(ordering="active_at")
    def last_active(self, session: Session) -> str:
        return ago(session.active_at)

    def change_view(self, request: HttpRequest, object_id: str, *args: Any, **kwargs: Any) -> Any:
        scope, session = scope_of(request), self.get_object(request, object_id)
        if request.method == "POST":
            raise PermissionDenied
        context = {
            "title": str(session),
            "session": session,
            "zone": scope.tenants[session.tenant_id].zone,
            "facts": self._facts(session),
            "buttons": self.buttons(request, session, ["stop"]),
            "requests": requests.cards(
                request, session.approvals.filter(state=Approval.State.PENDING)
            ),
        }
        if scope.reads(session.tenant_id):
            console.note_reading(actor_of(request), session)
            context |= transcript.page_of(session, request.GET)
            context |= {"readable": True, "writable": requests.may_direct(scope, session)}
        return render_live(request, "botyard/session/page.html", **context)

    def _facts(self, session: Session) -> dict[str, object]:
        self.load_columns([session])
        total = reports.total(Usage.objects.filter(session=session))
        return {
            "State": self.state(session),
            "Bot": self.through(session),
            "Chat": self.chat(session),
            "Workspace": link(session.workspace),
            "Agent": ", ".join(filter(None, [session.get_agent_display(), session.model])),
            "Tokens": f"{total.tokens:,}",
            "Cost": dollars(total.cost),
        }

    @operation("Stop", icon="stop_circle", danger=True, bulk=True, when=lambda row: row.busy)
    def stop(self, request: HttpRequest, session: Session) -> str:
        stopped = turns.stop(actor_of(request), session)
        return "Stopped." if stopped else "It had already finished."

    @operation("Send", form=WriteForm)
    def write(self, request: HttpRequest, session: Session, text: str) -> HttpResponse:
        write(actor_of(request), session, text)
        return redirect(admin_url(session))

    @operation("Answer")
    def answer(self, request: HttpRequest, session: Session) -> str:
        _require_reader(request, session)
        posted = request.POST
        approval = get_object_or_404(
            session.approvals, pk=forms.IntegerField().clean(posted.get("approval"))
        )
        allowed = posted.get("verdict") == "allow"
        said = [*(posted.getlist("option") if allowed else []), posted.get("reply", "").strip()]
        reply = ", ".join(filter(None, said))
        console.answer(actor_of(request), approval, allowed=allowed, reply=reply)
        return "The agent has your answer."
