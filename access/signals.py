"""Each is sent inside the transaction that makes the change."""

from django.dispatch import Signal

person_allowed = Signal()
"""With `entry`, an `Allowed` that a pairing or an invite has just made."""

policy_changing = Signal()
"""With `policy_id`, before any row is locked, so that a receiver's lock comes first."""

access_narrowed = Signal()
"""With `policy`: someone who could reach its bot may no longer do so."""

clock_changed = Signal()
"""With `actor` and `tenant`, whose time zone is new. A receiver may raise `Refused`."""

membership_narrowed = Signal()
"""With `user_id` and `tenant_id`: a member was removed, demoted or barred from transcripts."""

token_revoking = Signal()
"""With `actor` and `token`, an API token that is about to be deleted."""
