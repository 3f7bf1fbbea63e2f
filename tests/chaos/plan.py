"""What happens when, drawn from a seed."""

import itertools
import random
from dataclasses import dataclass

# How long each fault lasts, at least and at most. A lease lasts ten seconds.
FAULTS = {
    "kill": (1, 3),
    "freeze": (4, 14),
    "redis": (1, 6),
    "postgres": (0.5, 10),
    "flood": (2, 5),
    "drop": (2, 5),
}


@dataclass(frozen=True)
class Size:
    nodes: int
    bots: int
    messages: int
    faults: int
    seconds: float
    """Over which the messages and the faults are spread."""
    patience: float
    """How long the cluster then has to finish."""


FULL = Size(nodes=3, bots=50, messages=1000, faults=18, seconds=120, patience=600)
SHORT = Size(nodes=3, bots=5, messages=40, faults=6, seconds=12, patience=150)


@dataclass(frozen=True)
class Message:
    at: float
    bot: int
    marker: str
    runs_tool: bool


@dataclass(frozen=True)
class Fault:
    at: float
    kind: str
    node: int
    seconds: float


def draw(size, seed):
    """Messages and faults in order of time. Every kind of fault comes round in turn."""
    dice = random.Random(seed)
    events = []
    for number in range(size.messages):
        bot = dice.randrange(size.bots)
        at = dice.uniform(0, size.seconds)
        events.append(Message(at, bot, f"MARK-{bot}-{number}-END", dice.random() < 0.5))
    kinds = itertools.cycle(dice.sample(list(FAULTS), len(FAULTS)))
    for number, kind in zip(range(size.faults), kinds, strict=False):
        at = (number + dice.random()) * size.seconds / size.faults
        events.append(Fault(at, kind, dice.randrange(size.nodes), dice.uniform(*FAULTS[kind])))
    return sorted(events, key=lambda event: event.at)
