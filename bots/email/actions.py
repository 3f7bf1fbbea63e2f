from django.db import transaction
from django.db.models.signals import post_delete, post_save

from access import audit
from access.actions.tenants import clean_key
from access.audit import Actor
from bots.email import letters
from bots.models import Mailer
from botyard.core.errors import Refused
from sessions.receivers import outdate_workspaces

DESTINATION = {"provider", "host", "port", "security"}

# So that live agents gain or lose the tool.
post_save.connect(outdate_workspaces, sender=Mailer)
post_delete.connect(outdate_workspaces, sender=Mailer)


@transaction.atomic
def save_mailer(actor: Actor, mailer: Mailer, changed: list[str]) -> None:
    if not mailer.pk or DESTINATION.intersection(changed):
        if mailer.pk and mailer.secret and "secret" not in changed:
            raise Refused("Give the password or key again: it is never sent to a new server.")
        mailer.private = actor.operator
    letters.addresses(mailer.sender)
    if mailer.provider == Mailer.Provider.RESEND:
        if not clean_key(mailer.secret):
            raise Refused("Resend needs an API key; make one in its dashboard.")
    else:
        _check_server(mailer)
    action = "email.changed" if mailer.pk else "email.added"
    mailer.save()
    audit.record(actor, mailer.tenant_id, action, mailer, ", ".join(changed))


def _check_server(mailer: Mailer) -> None:
    if not mailer.host or set(mailer.host) & set("/@ ") or not 0 < mailer.port < 65536:
        raise Refused("SMTP needs a host such as smtp.example.com, and a port such as 587.")
    if mailer.security == Mailer.Security.NONE and not mailer.private:
        raise Refused("Only the operator may set a server without TLS; choose STARTTLS or TLS.")
