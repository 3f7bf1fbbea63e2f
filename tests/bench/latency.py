"""One person's wait for Claude, beside the bare SDK's. The two take turns, so noise hits both."""

import json
from collections import defaultdict
from statistics import median

from sessions.actions import turns
from tests.bench import bare, rig
from tests.doubles.script import script

FIRST_MESSAGES, LIVE_EACH = 15, 5
LONG_PROMPTS, LATE = 5, 25


def compare(yard, agent):
    """Each round is a first message, a turn to warm the session, then the live ones."""
    doors = [rig.add_bot(yard, agent=agent) for _ in range(FIRST_MESSAGES + 1)]
    yard.start()
    rig.time_answer(doors[0].owner)
    ours, theirs = defaultdict(list), defaultdict(list)

    def take_turns(door, which):
        rig.rest()
        ours[which].append(rig.time_answer(door.owner))
        rig.rest()
        theirs[which].append(time_bare(which))

    with bare.beside(yard, doors[0]) as time_bare:
        time_bare("first")
        for door in doors[1:]:
            for which in ("first", "warm", *["live"] * LIVE_EACH):
                take_turns(door, which)
        for _ in range(LONG_PROMPTS):
            turns.submit(door.bot.sessions.get(), bare.LONG_PROMPT, "api", quiet=True)
            door.wait_idle()
            time_bare("long")
        for _ in range(LATE):
            take_turns(door, "late")
    size = len(json.dumps(door.model_calls[-1].body)) // 1000
    print(f"Confinement: {doors[0].workspace.confinement}")
    for which, measure, target in [
        ("live", "Short answer on a live session", "+6 ms, never over 2x"),
        ("first", "Short answer on a first message", "+60 ms"),
        ("late", f"Short answer with {size} kB of conversation", ""),
    ]:
        mine, base = median(ours[which]), median(theirs[which])
        value = f"{mine:.1f} ms, bare {base:.1f}: {mine - base:+.1f} ms, {mine / base:.2f}x"
        rig.report(measure, value, target)
    return doors


def first_text(door, number):
    gate = f"first-text-{number}"
    door.owner.say(script({"text": f"Word{number} and the rest.", "gate": gate}))
    shown = door.telegram.wait_call(
        "sendMessageDraft", when=lambda call: f"Word{number}" in call.params["text"]
    )
    waited = shown.at - door.api.first_text_times[-1]
    door.api.open(gate)
    door.owner.wait_for("the rest.")
    rig.rest()
    return waited * 1000


def main():
    with rig.install() as yard:
        doors = compare(yard, "claude")
        waits = [first_text(door, number) for number, door in enumerate(doors)]
        rig.report("First token to visible text", f"{median(waits):.1f} ms", "20 ms")
