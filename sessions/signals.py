"""How the rest of Botyard follows a session.

Each is sent inside the transaction that makes the change, so whatever a receiver writes, such
as an outbox row, is stored with it or not at all.
"""

from django.dispatch import Signal

turn_starting = Signal()
"""With `turn`. A receiver may raise `Refused`, which fails the turn with that notice."""

turn_progressed = Signal()
"""With `turn` and `steps`, those that are new or changed."""

turn_ended = Signal()
"""With `turn` and `steps`, its last ones. A turn that was dropped unstarted sends nothing."""

approval_changed = Signal()
"""With `approval`, when it is asked for and when it is settled."""

session_pulsed = Signal()
"""With `session`, `text` and `key`: a line on long work, which replaces the last with that key.

With no key, the work is over, and the text replaces whichever line is still open.
"""

session_noticed = Signal()
"""With `session`, `text` and perhaps `urgent`: something that its people should be told."""
