"""Whether the promises held, going by what the chats, the model and the workspaces saw."""

import re
from collections import Counter
from dataclasses import dataclass, field

from sessions.models import Turn

MARKER = re.compile(r"MARK-(\d+)-\d+-END")


def request(marker):
    return f"Request {marker}."


def answer_to(marker):
    return f"Answer {marker}."


@dataclass
class Verdict:
    faults: Counter
    seconds: float
    answered: int = 0
    noticed: int = 0
    """Messages whose turn was cut off or failed, which their sender was told."""
    duplicates: int = 0
    tools_run: int = 0
    broken: list = field(default_factory=list)

    def __str__(self):
        faults = ", ".join(f"{kind} {times}" for kind, times in sorted(self.faults.items()))
        lines = [
            f"Faults in {self.seconds:.0f} s: {faults}",
            f"Messages answered: {self.answered}; ended with a notice: {self.noticed}",
            f"Commands run: {self.tools_run}",
            f"Answers sent more than once: {self.duplicates}",
            *(self.broken or ["No message lost, no tool run twice, nothing crossed tenants."]),
        ]
        return "\n".join(lines)


def judge(doors, messages, faults, seconds):
    verdict = Verdict(Counter(faults), seconds)
    for index, door in enumerate(doors):
        log = door.root / "log"
        ran = Counter(log.read_text().split() if log.exists() else [])
        verdict.tools_run += ran.total()
        verdict.broken += [f"Ran twice: {marker}" for marker, times in ran.items() if times > 1]
        seen = str([door.owner.texts, ran, [call.body for call in door.model_calls]])
        strays = {match[0] for match in MARKER.finditer(seen) if int(match[1]) != index}
        verdict.broken += [f"Reached bot {index}: {marker}" for marker in strays]
        answers = [text for text in door.owner.texts if text.startswith("Answer ")]
        verdict.duplicates += len(answers) - len(set(answers))
        _follow(verdict, door, [each.marker for each in messages if each.bot == index])
    return verdict


def _follow(verdict, door, markers):
    """Messages that wait together become one turn, and the last one's script answers them all."""
    turns, texts = list(door.turns), door.owner.texts
    prompted = str([call.body for call in door.model_calls])
    owed = Counter(turn.notice for turn in turns)
    for marker in markers:
        carriers = [turn for turn in turns for _ in range(turn.prompt.count(request(marker)))]
        if len(carriers) != 1:
            verdict.broken.append(f"In {len(carriers)} turns: {marker}")
            continue
        [turn] = carriers
        last = [*MARKER.finditer(turn.prompt)][-1][0]
        if turn.state == Turn.State.DONE and answer_to(last) in texts and marker in prompted:
            verdict.answered += 1
        elif turn.notice and texts.count(turn.notice) >= owed[turn.notice]:
            verdict.noticed += 1
        else:
            verdict.broken.append(f"Lost: {marker}, whose turn is {turn.state}")
