from datetime import timedelta

from django.utils import timezone

from access.models import Invite, MemberInvite, Pairing, SignInLink
from botyard.core.chores import chore


@chore(every=timedelta(minutes=10))
def forget_expired_codes() -> None:
    for model in (Pairing, Invite, MemberInvite, SignInLink):
        model.objects.filter(expires_at__lte=timezone.now()).delete()
