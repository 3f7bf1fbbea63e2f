from access.models.audit import AuditEntry
from access.models.policies import Allowed, Group, Invite, Pairing, Person, Policy
from access.models.signin import MemberInvite, SignInLink
from access.models.tenants import Credential, Member, Tenant

__all__ = [
    "Allowed",
    "AuditEntry",
    "Credential",
    "Group",
    "Invite",
    "Member",
    "MemberInvite",
    "Pairing",
    "Person",
    "Policy",
    "SignInLink",
    "Tenant",
]
