"""What a call costs: the operator's rates, else the published ones, else dear ones."""

import logging
import re
from decimal import Decimal
from functools import cache, lru_cache

from django.db.models import Q, QuerySet

from botyard.core.prepared import Prepared
from sessions.confinement.metering import Tokens
from sessions.models import Price

logger = logging.getLogger(__name__)

UNKNOWN = Price(
    input=Decimal(15), output=Decimal(75), cache_read=Decimal("1.5"), cache_write=Decimal("18.75")
)
SEARCH = Decimal("0.01")
"""Both providers' fee for a web search. The bundled list lacks it for many models."""
HOUR_OF_CACHE = Decimal("1.6")
"""A cache write for an hour, against one for five minutes."""
US_ONLY = Decimal("1.1")
"""Anthropic's tokens with `inference_geo` set to "us", against the others."""

_DATE = re.compile(r"-\d{4}-?\d\d-?\d\d\Z")


@cache
def warm() -> None:
    """Load the price list. It blocks for about 130 ms once, so give it a thread of its own."""
    _published("anthropic", "claude-haiku-4-5", Tokens(input=1))


@Prepared
def _own_prices(dated: str, undated: str) -> QuerySet[Price]:
    return Price.objects.filter(Q(model=dated) | Q(model=undated)).order_by("-model")


def cost_of(provider: str, model: str, tokens: Tokens) -> Decimal:
    cost = _cost_of_tokens(provider, model, tokens)
    cost += sum(_cost_of_tokens(provider, *aside) for aside in tokens.asides)
    return cost * (US_ONLY if tokens.us_only else 1) + SEARCH * tokens.searches


def _cost_of_tokens(provider: str, model: str, tokens: Tokens) -> Decimal:
    name = model.lower()
    if own := _own_prices.first(name, _DATE.sub("", name)):
        return _at(own, tokens)
    if not (tokens.input or tokens.output or tokens.cache_read or tokens.cache_write):
        return Decimal(0)
    if cost := _published(provider, name, tokens):
        return cost
    _report_unknown(model)
    return _at(UNKNOWN, tokens)


def _at(price: Price, tokens: Tokens) -> Decimal:
    return (
        price.input * tokens.input
        + price.output * tokens.output
        + price.cache_read * tokens.cache_read
        + price.cache_write * (tokens.cache_write - tokens.cache_write_1h)
        + price.cache_write * HOUR_OF_CACHE * tokens.cache_write_1h
    ) / 1_000_000


def _published(provider: str, model: str, tokens: Tokens) -> Decimal | None:
    """From the list that genai-prices bundles. Its updater is never started."""
    import genai_prices  # 14 MB and 130 ms that commands do without.

    usage = genai_prices.Usage(
        input_tokens=tokens.input + tokens.cache_read + tokens.cache_write,
        output_tokens=tokens.output,
        cache_read_tokens=tokens.cache_read,
        cache_write_tokens=tokens.cache_write,
        cache_write_1h_tokens=tokens.cache_write_1h or None,
    )
    tier = {"speed": tokens.tier, "service_tier": tokens.tier}
    # A custom API URL may serve another maker's model in this provider's format.
    for seller in (provider, None):
        try:
            priced = genai_prices.calc_price(usage, model, provider_id=seller, price_context=tier)
        except LookupError:
            continue
        return priced.total_price
    return None


@lru_cache(maxsize=100)
def _report_unknown(model: str) -> None:
    logger.warning(
        "No price is known for %r, so it is charged at $%s in and $%s out per million tokens. "
        "Add its price in the admin.",
        model,
        UNKNOWN.input,
        UNKNOWN.output,
    )
