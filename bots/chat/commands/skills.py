"""A workspace's skills and custom commands."""

from bots.chat import conversation, errands, menu
from bots.chat.errands import Runner
from bots.chat.visit import Visit
from bots.telegram.rendering import Part, bold
from botyard.core.db import db_patiently
from botyard.core.errors import Refused
from botyard.core.text import one_line, storable
from sessions import extensions
from sessions.actions.errands import send_errand
from sessions.runtime.prompts import plain_name


def skill(visit: Visit, argument: str) -> None:
    name, *rest = argument.split(maxsplit=1) or [""]
    if not name:
        raise Refused("Add the name of what to run. /skills lists them.")
    conversation.ask(visit, "".join(rest), skill=name.lstrip("/")[:200] or name)


def skills(visit: Visit, argument: str) -> None:
    send_errand(conversation.current(visit.bot, visit.chat), "skills")


@extensions.errand("skills")
async def list_skills(runner: Runner) -> None:
    catalog = await (await runner.ensure_agent()).agent.catalog()
    found = {plain_name(s.name): one_line(storable(s.description), 100) for s in catalog.skills}
    parts: list[Part] = [bold("Skills"), *(f"\n/{name} – {text}" for name, text in found.items())]
    await errands.say(runner, *(parts if found else ["This workspace has no skills."]))
    if runner.session.bot_id:
        await db_patiently(menu.offer_skills, runner.session.bot_id, found)
