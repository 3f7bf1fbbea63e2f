from decimal import ROUND_CEILING, Decimal
from typing import Any

from django.core.exceptions import ValidationError
from django.core.validators import MinValueValidator
from django.db import models
from django.db.models.functions import Coalesce

from access.models import Person, Tenant
from sessions.models.sessions import Session, Turn


class DollarsField(models.Field):
    """A `Decimal` stored as whole nano-dollars, since SQLite would add decimals as floats."""

    def get_internal_type(self) -> str:
        return "BigIntegerField"

    def get_prep_value(self, value: Any) -> int | None:
        return None if value is None else int(Decimal(value).scaleb(9).to_integral(ROUND_CEILING))

    def from_db_value(self, value: int | None, *args: object) -> Decimal | None:
        return None if value is None else Decimal(value).scaleb(-9)


class Counted(models.Model):
    """What was used. The four kinds of token do not overlap."""

    input_tokens = models.BigIntegerField(default=0)
    output_tokens = models.BigIntegerField(default=0)
    cache_read_tokens = models.BigIntegerField(default=0)
    cache_write_tokens = models.BigIntegerField(default=0)
    cost = DollarsField(default=0)

    class Meta:
        abstract = True


# A usage row keeps the id of whatever is deleted, so a deletion neither changes nor scans it.
_KEPT: dict[str, Any] = {"null": True, "db_constraint": False, "related_name": "+"}


class Usage(Counted):
    """One model call."""

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    bot = models.ForeignKey("bots.Bot", models.DO_NOTHING, db_index=False, **_KEPT)
    person = models.ForeignKey(Person, models.DO_NOTHING, db_index=False, **_KEPT)
    session = models.ForeignKey(Session, models.DO_NOTHING, **_KEPT)
    turn = models.ForeignKey(Turn, models.DO_NOTHING, **_KEPT)
    bot_name = models.CharField(max_length=255, blank=True)
    person_name = models.CharField(max_length=255, blank=True)
    model = models.CharField(max_length=100)
    autonomous = models.BooleanField(default=False)
    at = models.DateTimeField(help_text="When the call began.")
    day = models.DateField(help_text="The same, on the tenant's calendar.")

    class Meta:
        verbose_name_plural = "usage"
        indexes = [models.Index(fields=["tenant", "day"], name="usage_of_a_day")]

    def __str__(self) -> str:
        return f"Call {self.pk}"


class Tally(Counted):
    """The sum of one day's usage rows, seen from one side. Budgets and charts read only these."""

    class Facet(models.TextChoices):
        TENANT = "tenant"
        BOT = "bot"
        PERSON = "person"
        PERSON_ON_BOT = "both"
        MODEL = "model"

    tenant = models.ForeignKey(Tenant, models.CASCADE, related_name="+", db_index=False)
    facet = models.CharField(max_length=10, choices=Facet)
    key = models.CharField(max_length=100, blank=True, help_text="Which bot, person or model.")
    name = models.CharField(max_length=255, blank=True)
    day = models.DateField()
    autonomous = models.BooleanField()
    calls = models.BigIntegerField()

    class Meta:
        verbose_name_plural = "tallies"
        constraints = [
            models.UniqueConstraint(
                fields=["tenant", "facet", "key", "day", "autonomous"], name="one_tally"
            )
        ]
        indexes = [models.Index(fields=["tenant", "facet", "day"], name="tallies_of_a_day")]

    def __str__(self) -> str:
        return f"{self.name or self.facet} on {self.day}"


class Budget(models.Model):
    """A hard stop for a tenant or, within it, for a bot, a person, or a person on one bot."""

    class Unit(models.TextChoices):
        USD = "usd", "US dollars"
        TOKENS = "tokens"

    class Period(models.TextChoices):
        DAY = "day"
        MONTH = "month"

    MOST: dict[str, int] = {Unit.USD: 10**9, Unit.TOKENS: 10**12}

    tenant = models.ForeignKey(
        Tenant, models.CASCADE, related_name="budgets", help_text="Whose spending is limited."
    )
    bot = models.ForeignKey(
        "bots.Bot",
        models.CASCADE,
        null=True,
        blank=True,
        related_name="budgets",
        help_text="Count only this bot. Empty counts all of the tenant's.",
    )
    person = models.ForeignKey(
        Person,
        models.CASCADE,
        null=True,
        blank=True,
        related_name="budgets",
        help_text="Count only this person. Empty counts everyone together.",
    )
    amount = models.DecimalField(
        "limit",
        max_digits=19,
        decimal_places=6,
        validators=[MinValueValidator(0, "A limit is zero or more.")],
        help_text="Model calls stop once this is used. Zero stops them all.",
    )
    unit = models.CharField(
        max_length=10,
        choices=Unit,
        default=Unit.USD,
        help_text="Tokens of every kind count, cached ones included.",
    )
    per = models.CharField(
        max_length=10,
        choices=Period,
        default=Period.MONTH,
        help_text="Calendar days or months, in the tenant's time zone.",
    )
    autonomous = models.BooleanField(
        "autonomous turns only",
        default=False,
        help_text="Limit only the turns that no person started, such as schedules and autopilot.",
    )
    by_operator = models.BooleanField("set by the operator", default=False, editable=False)
    warned_for = models.DateField(
        null=True, editable=False, help_text="The first day of the period last warned about."
    )

    class Meta:
        ordering = ["pk"]
        constraints = [
            models.UniqueConstraint(
                "tenant",
                Coalesce("bot", 0, output_field=models.BigIntegerField()),
                Coalesce("person", 0, output_field=models.BigIntegerField()),
                "unit",
                "per",
                "autonomous",
                name="one_budget",
                violation_error_message="There is such a budget already; change that one.",
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} for {self.subject}"

    def clean(self) -> None:
        if self.amount is None or not isinstance(self.amount, Decimal | int):
            return  # The field has reported it.
        if self.amount > (most := self.MOST.get(self.unit, self.amount)):
            raise ValidationError({"amount": f"A limit is at most {most:,}."})
        if self.unit == self.Unit.TOKENS and self.amount % 1:
            raise ValidationError({"amount": "A limit in tokens is a whole number."})

    @property
    def kind(self) -> str:
        often = "daily" if self.per == self.Period.DAY else "monthly"
        return f"{often} {'autonomous allowance' if self.autonomous else 'budget'}"

    @property
    def subject(self) -> str:
        if self.person:
            return f"{self.person} on bot {self.bot}" if self.bot else str(self.person)
        return f"bot {self.bot}" if self.bot else f"tenant {self.tenant}"


def _rate(help_text: str) -> "models.DecimalField[Decimal, Decimal]":
    return models.DecimalField(
        max_digits=10, decimal_places=4, validators=[MinValueValidator(0)], help_text=help_text
    )


class Price(models.Model):
    """The operator's own rates for a model, in place of the published ones."""

    model = models.CharField(
        max_length=100,
        unique=True,
        help_text="As the API names it. A name without a date also covers the dated ones.",
    )
    input = _rate("Dollars per million input tokens that no cache served.")
    output = _rate("Dollars per million output tokens, reasoning included.")
    cache_read = _rate("Dollars per million tokens read from the prompt cache.")
    cache_write = _rate("Dollars per million tokens written to the prompt cache.")

    class Meta:
        ordering = ["model"]

    def __str__(self) -> str:
        return self.model
