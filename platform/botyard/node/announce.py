"""What a node prints for the person who started it."""

import io
from functools import partial

import segno
from django.conf import settings

from access import audit
from access.actions import allowlist, signin
from access.models import Policy
from bots.actions.invites import invite_link
from bots.models import Bot
from botyard import __version__

# A fleet of new bots would otherwise push everything else off the screen.
MAX_QR_CODES = 3

_print = partial(print, flush=True)
_invited: set[int] = set()


def node(*, web: bool) -> None:
    _print(f"Botyard {__version__} is running on {settings.HOME}")
    if not web:
        return
    if signin.operator_has_signed_in():
        _print(f"The admin is at {settings.SITE_URL}/admin/ (`botyard login` signs you in)")
    else:
        _print(
            f"Sign in with this link, which works once:\n{signin.sign_in_link(audit.COMMAND_LINE)}"
        )


def bot(adopted: Bot) -> None:
    if adopted.pk in _invited or adopted.policy.dm_mode == Policy.Mode.DISABLED:
        return
    if not adopted.username or allowlist.owners(adopted.policy_id).exists():
        return
    if adopted.tenant.members.exists():
        return  # They make their own links, and whoever reads this output may not be one of them.
    _invited.add(adopted.pk)
    link, code = invite_link(audit.BOTYARD, adopted), io.StringIO()
    if len(_invited) <= MAX_QR_CODES:
        segno.make(link).terminal(code, compact=True)
    _print(
        f"{code.getvalue()}Bot {adopted} has no owner. Whoever opens this link first is:\n{link}"
    )
