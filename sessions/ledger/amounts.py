"""Money and tokens, as people read them."""

from decimal import Decimal

from botyard.core.text import count
from sessions.models import Budget


def dollars(amount: Decimal | int) -> str:
    """To the cent, and finer for small sums, so that something never reads as nothing."""
    places = 2 if amount >= 1 else 4 if amount >= Decimal("0.001") else 9
    whole, _, fraction = f"{amount:,.{places}f}".partition(".")
    return f"${whole}.{fraction.rstrip('0'):0<2}"


def quantity(amount: Decimal | int, unit: str) -> str:
    return dollars(amount) if unit == Budget.Unit.USD else count(int(amount), "token")


def exact(amount: Decimal) -> str:
    """Every digit, for other programs to read."""
    return f"{amount.normalize():f}"
