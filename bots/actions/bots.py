from functools import partial

from django.db import transaction

from access import audit
from access.audit import Actor
from access.models import Policy, Tenant
from bots.actions import receiving
from bots.actions.modes import kill_agents, note_change, outdate_agents, restart
from bots.actions.tokens import Identity
from bots.models import Bot
from botyard.core.errors import Refused
from botyard.core.locks import lock_row
from botyard.core.text import count


def check_room(tenant: Tenant, name: str) -> None:
    if tenant.bots.filter(name=name).exists():
        raise Refused(f"There is already a bot named {name!r}; pick another name.")
    if tenant.max_bots is not None and tenant.bots.count() >= tenant.max_bots:
        raise Refused(
            f"{tenant} may have {count(tenant.max_bots, 'bot')}; remove one, or ask the operator."
        )


@transaction.atomic
def add_bot(actor: Actor, tenant: Tenant, name: str, identity: Identity) -> Bot:
    tenant = Tenant.objects.select_for_update(no_key=True).get(pk=tenant.pk)
    check_room(tenant, name)
    if holder := Bot.objects.filter(telegram_id=identity.telegram_id).first():
        # Anyone can import a made-up token. One that Telegram has confirmed takes its place.
        if holder.username or not identity.username or holder.token == identity.token:
            raise Refused("That Telegram bot is already on this server; make a new one.")
        remove_bot(audit.BOTYARD, holder)
    bot = Bot(
        tenant=tenant,
        name=name,
        token=identity.token,
        telegram_id=identity.telegram_id,
        username=identity.username,
    )
    bot.clean_fields(exclude=["policy", "node", "offset", "polled_at"])
    bot.policy = Policy.objects.create(tenant=tenant, name=name)
    bot.save()
    note_change(actor, bot, "bot.added", f"@{bot.username}")
    return bot


@transaction.atomic
def change_bot(actor: Actor, bot: Bot, fields: list[str]) -> None:
    """Store the named settings of `bot`, leaving alone the columns that its node writes."""
    if Bot.objects.filter(tenant=bot.tenant_id, name=bot.name).exclude(pk=bot.pk).exists():
        raise Refused(f"There is already a bot named {bot.name!r}; pick another name.")
    bot.save(update_fields=[field.name for field in Bot._meta.fields if field.name in fields])
    Policy.objects.filter(pk=bot.policy_id).update(name=bot.name)
    if "lock_on_report" in fields:
        outdate_agents(bot)
    note_change(actor, bot, "bot.changed", ", ".join(fields))


@transaction.atomic
def replace_token(actor: Actor, bot: Bot, identity: Identity) -> None:
    if identity.telegram_id != bot.telegram_id:
        raise Refused("That token is another Telegram bot's; add it as a new bot instead.")
    bot.token, bot.username, bot.problem = identity.token, identity.username, ""
    bot.save(update_fields=["token", "username", "problem"])
    restart(actor, bot, "bot.token_replaced")


@transaction.atomic
def remove_bot(actor: Actor, bot: Bot) -> None:
    """Its workspaces, transcripts and usage stay."""
    # The last lock keeps rows from being added between the finding and the deleting of its own.
    # Sessions are locked before it, since one that is storing an answer would wait for it.
    lock_row(Bot, bot.pk)
    list(bot.sessions.select_for_update(no_key=True).values_list("pk"))
    current = Bot.objects.select_for_update().filter(pk=bot.pk).first()
    if current is None:
        return
    if current.hooked:
        transaction.on_commit(partial(receiving.take_webhook_down, actor, current))
    kill_agents(actor, bot, quiet=True)
    note_change(actor, bot, "bot.removed")
    # Django would load every row of the inbox to look for what refers to it, which few have.
    plain = bot.inbox.filter(downloads=None, voice_jobs=None, heard=None)
    bot.inbox.filter(pk__in=plain)._raw_delete(plain.db)
    policy = bot.policy
    bot.delete()
    policy.delete()
