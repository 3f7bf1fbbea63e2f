"""Large files on their way out, stored a piece at a time.

Writing or reading 50 MB as one row takes a fifth of a second, for which SQLite serves nobody else.
"""

from datetime import timedelta
from uuid import UUID, uuid4

from django.db.models import Q
from django.utils import timezone

from bots.models import Outgoing, Piece
from botyard.core.chores import chore
from botyard.core.db import db_patiently
from botyard.core.retention import purge

PIECE_BYTES = 2**20


async def pack(data: bytes) -> UUID | None:
    """None for a file that is small enough for its outbox row."""
    if len(data) <= PIECE_BYTES:
        return None
    parcel = uuid4()
    for start in range(0, len(data), PIECE_BYTES):
        piece = Piece(parcel=parcel, start=start, data=data[start : start + PIECE_BYTES])
        # A commit that seemed to fail may have stored it.
        await db_patiently(Piece.objects.bulk_create, [piece], ignore_conflicts=True)
    return parcel


async def file_of(row: Outgoing) -> bytes:
    if not row.parcel:
        return bytes(row.file or b"")
    data = bytearray()
    pieces = Piece.objects.filter(parcel=row.parcel).values_list("data", flat=True)
    while piece := await db_patiently(pieces.filter(start=len(data)).first):
        data += piece
    return bytes(data)


@chore(every=timedelta(minutes=5))
def forget_pieces() -> None:
    """Those that no row names are given a day, since theirs may be about to be written."""
    if not Piece.objects.exists():
        return
    rows = Outgoing.objects.exclude(parcel=None).values("parcel")
    settled = rows.filter(state__in=[Outgoing.State.SENT, Outgoing.State.FAILED])
    orphaned = Q(created_at__lt=timezone.now() - timedelta(days=1)) & ~Q(parcel__in=rows)
    purge(Piece.objects.filter(Q(parcel__in=settled) | orphaned), batch=10)
