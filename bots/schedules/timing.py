"""Reading when a schedule runs. A time is stored as a cron expression, or as a local date."""

import re
from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from typing import NamedTuple
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from botyard.core.errors import Refused

MIN_MINUTES = 5
FORMS = (
    "in 30m, in 2h, 18:00, tomorrow 09:00, 2030-01-31 09:00, daily 09:00, weekdays 09:00, "
    "or a cron expression such as 0 9 * * 1"
)

_CLOCK = r"(?:at\s+)?(?P<hour>\d\d?):(?P<minute>\d\d)(?::00)?(?:\s?(?P<half>[ap])m)?"
_WHEN = re.compile(
    rf"""(?:
        in\s+(?P<amount>\d{{1,4}})\s*
            (?P<unit>s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:ours?)?|d(?:ays?)?)
      | (?:(?P<day>daily|weekdays|tomorrow|\d{{4}}-\d\d-\d\d)(?:\s+|T))?{_CLOCK}
      | ["'`“]?(?P<cron>[\d*][\w*,/\#-]*(?:[ ]+[\w*,/\#-]+){{4}})["'`”]?
    )(?:\s+|\Z)""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
_UNITS = {"s": "seconds", "m": "minutes", "h": "hours", "d": "days"}
_WEEKDAYS = {"daily": "*", "weekdays": "1-5"}
_DATE = "%Y-%m-%d %H:%M"


class Timing(NamedTuple):
    when: str
    first: datetime


def split(text: str) -> tuple[str, str]:
    """The time that `text` starts with, and the rest."""
    match = _match(text.strip())
    return match[0].strip(), match.string[match.end() :]


def parse(text: str, zone: ZoneInfo, now: datetime) -> Timing:
    match = _match(text.strip(), whole=True)
    if match["amount"]:
        moment = now + timedelta(**{_UNITS[match["unit"][0].lower()]: int(match["amount"])})
        return Timing(f"{moment.astimezone(zone):{_DATE}}", moment)
    if match["cron"]:
        return _repeating(" ".join(match["cron"].split()), zone, now)
    day, hour, minute = (match["day"] or "").lower(), int(match["hour"]), int(match["minute"])
    if match["half"]:
        hour = hour % 12 + (12 if match["half"].lower() == "p" else 0)
    if hour > 23 or minute > 59:
        raise Refused("That is not a time of day; write it like 09:00 or 18:30.")
    if day in _WEEKDAYS:
        return _repeating(f"{minute} {hour} * * {_WEEKDAYS[day]}", zone, now)
    return _once(day, f"{hour:02}:{minute:02}", zone, now)


def repeats(when: str) -> bool:
    return ":" not in when


def next_run(when: str, zone: ZoneInfo, after: datetime) -> datetime:
    """For a one-off this is its own time, even if that has passed."""
    if not repeats(when):
        return datetime.fromisoformat(when).replace(tzinfo=zone).astimezone(UTC)
    # In an hour that happens twice, the next match on the clock may be one that has passed.
    for moment in CronSim(when, after.astimezone(zone)):
        if moment.astimezone(UTC) > after:
            return moment.astimezone(UTC)
    raise Refused("That cron expression matches no date; check its day and month.")


def describe(when: str) -> str:
    return CronSim(when, datetime.now(UTC)).explain() if repeats(when) else f"Once, at {when}"


def local(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%a {_DATE}} ({zone.key})"


def _match(text: str, *, whole: bool = False) -> re.Match[str]:
    if match := (_WHEN.fullmatch if whole else _WHEN.match)(text):
        return match
    raise Refused(f"That is not a time that I can read. Use one of these forms: {FORMS}.")


def _once(day: str, clock: str, zone: ZoneInfo, now: datetime) -> Timing:
    today = now.astimezone(zone).date()
    tomorrow = today + timedelta(days=1)
    dates: dict[str, list[object]] = {"": [today, tomorrow], "tomorrow": [tomorrow]}
    for date in dates.get(day, [day]):
        try:
            moment = next_run(when := f"{date} {clock}", zone, now)
        except (ValueError, OverflowError):
            raise Refused(f"There is no such date as {day}; write it as YEAR-MONTH-DAY.") from None
        if moment > now:
            return Timing(when, moment)
    raise Refused(f"That time has passed: it is now {local(now, zone)}. Choose a later one.")


def _repeating(cron: str, zone: ZoneInfo, now: datetime) -> Timing:
    try:
        first = next_run(cron, zone, now)
    except CronSimError as error:
        raise Refused(
            f"{error} in that cron expression. Its fields are minute, hour, day, month, weekday."
        ) from None
    minute, hour, *_ = cron.split()
    a_day = islice(CronSim(f"{minute} {hour} * * *", now), 24 * 60 // MIN_MINUTES + 1)
    if any(b - a < timedelta(minutes=MIN_MINUTES) for a, b in pairwise(a_day)):
        raise Refused(f"Runs must be at least {MIN_MINUTES} minutes apart; space them out.")
    return Timing(cron, first)
