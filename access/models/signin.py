from django.conf import settings
from django.db import models
from django_otp.plugins.otp_totp.models import TOTPDevice

from access.models.tenants import Member, Tenant
from botyard.core.fields import EncryptedTextField


class SignInLink(models.Model):
    """A link that signs one user in, once. Only a digest of its secret is kept."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="+")
    digest = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Sign-in link for {self.user}"


class Authenticator(TOTPDevice):
    """A user's app for two-step sign-in. The inherited `key` is plain text, and goes unused."""

    secret = EncryptedTextField()

    @property
    def bin_key(self) -> bytes:
        return bytes.fromhex(self.secret)


class MemberInvite(models.Model):
    """A link that makes whoever opens it a member, once."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="member_invites")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    role = models.CharField(max_length=10, choices=Member.Role)
    reads_transcripts = models.BooleanField(default=False)
    made_by = models.CharField(max_length=255)
    expires_at = models.DateTimeField()

    def __str__(self) -> str:
        return f"Invite to {self.tenant} as {self.role}"
