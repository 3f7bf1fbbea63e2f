from access.models.audit import AuditEntry
from access.models.policies import Allowed, Group, Invite, Pairing, Person, Policy
from access.models.signin import Authenticator, MemberInvite, SignInLink
from access.models.tenants import Credential, Member, Tenant
from access.models.tokens import ApiToken, Right

__all__ = [
    "Allowed",
    "ApiToken",
    "AuditEntry",
    "Authenticator",
    "Credential",
    "Group",
    "Invite",
    "Member",
    "MemberInvite",
    "Pairing",
    "Person",
    "Policy",
    "Right",
    "SignInLink",
    "Tenant",
]
