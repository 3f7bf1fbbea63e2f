from typing import Any, Literal

from ninja import Router, Schema

from access.models import Right
from bots import status
from bots.actions import claims
from bots.api.auth import Call, Token, Unknown, actor_of, bot_of
from bots.models import Bot
from bots.status import BotStatus
from botyard.core.db import db
from botyard.core.text import storable
from sessions.ledger import export, periods, reports
from sessions.models import Usage

router = Router(tags=["Bots"])


class NewClaim(Schema):
    workspace: str


@router.get("/status", auth=Token(Right.STATUS), response=list[BotStatus])
async def list_bots(request: Call) -> list[BotStatus]:
    """Each bot's health, and who holds it."""
    return await db(status.bots, request.auth.tenant.bots.all())


@router.put("/bots/{path:bot}/claim", auth=Token(Right.CLAIMS), response=BotStatus)
async def connect(request: Call, bot: str, body: NewClaim) -> BotStatus:
    """Send the bot's messages to a workspace, whoever holds it now."""
    tenant, found = request.auth.tenant, await db(bot_of, request.auth, bot)
    if not (workspace := await db(tenant.workspaces.filter(name=storable(body.workspace)).first)):
        raise Unknown(f"Tenant {tenant} has no such workspace; the admin lists them.")
    await db(claims.connect, actor_of(request), found, workspace)
    return await _status_of(found)


@router.delete("/bots/{path:bot}/claim", auth=Token(Right.CLAIMS), response=BotStatus)
async def release(request: Call, bot: str) -> BotStatus:
    """Its messages wait for the next claim."""
    found = await db(bot_of, request.auth, bot)
    await db(claims.release, actor_of(request), found)
    return await _status_of(found)


async def _status_of(bot: Bot) -> BotStatus:
    return (await db(status.bots, Bot.objects.filter(pk=bot.pk)))[0]


@router.get("/usage", auth=Token(Right.USAGE), response=dict[str, Any])
async def usage(
    request: Call, month: str = "", by: Literal["bot", "person", "model", "day"] = "bot"
) -> dict[str, Any]:
    """A month's sums, as `botyard usage --json` prints them. Write the month as 2027-01."""
    days = periods.month(month, [request.auth.tenant])
    rows = Usage.objects.filter(tenant=request.auth.tenant, day__range=days)
    return export.summary(*days, by, await db(reports.grouped, rows, by))
