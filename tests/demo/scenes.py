"""What the demo's people ask, and how its model answers."""

from tests.doubles.anthropic import FakeAnthropic
from tests.doubles.model import RECORD
from tests.doubles.script import AGENT_NOTE, script

FILES = {
    "cart.py": "def total(items, discount=0):\n"
    "    subtotal = sum(item.price for item in items)\n"
    "    return subtotal - discount\n",
    "README.md": "# Shop\n\nA sample project for the demo.\n",
}
FIX = {"old_string": "subtotal - discount", "new_string": "max(0, subtotal - discount)"}
COST = {"usage": {"input": 2400, "output": 380, "cache_read": 18000}}
SLOWLY = {"delay": 0.25, **COST}

SCENES = {
    "A big voucher makes the total negative. Can you fix it?": [
        {"text": "I'll look at how the total is worked out.", "shell": "grep -n discount cart.py"},
        {"tool": "Read", "input": {"file_path": "cart.py"}, **COST},
        {"tool": "Edit", "input": {"file_path": "cart.py", **FIX}, **COST},
        {
            "text": "**Fixed.** `total()` took off the discount without a floor, so a voucher "
            "worth more than the cart went below zero. It now stops at 0.",
            **SLOWLY,
        },
    ],
    "What is in this project?": [
        {"shell": "wc -l cart.py README.md", **COST},
        {
            "text": "It is a small shop:\n\n- `cart.py` adds up a cart and applies a discount\n"
            "- `README.md` describes it\n\nThere are **no tests** yet. I would start with one "
            "for an empty cart and one for a discount that is larger than the subtotal.",
            **SLOWLY,
        },
    ],
}
ASKING = {
    "Start a changelog, please.": [
        {"shell": "mkdir -p docs && echo '# Changes' > docs/CHANGELOG.md", **COST},
        {"text": "Thank you for answering. The step above shows how it went.", **SLOWLY},
    ],
}
OTHERWISE = [
    {
        "text": "This is the demo's scripted model, so this is all that it can say. Everything "
        "else here is real: the agent, its workspace, the ledger and this page.",
        **SLOWLY,
    }
]


class DemoModel(FakeAnthropic):
    """Finds each prompt's script by its words, so that no script shows in a transcript."""

    async def _messages(self, http):
        self.requests[:] = self.requests[-1:]  # A demo may be left running for days.
        for message in http[RECORD].body["messages"]:
            if message["role"] != "user":
                continue
            if isinstance(message["content"], str):
                message["content"] = _scripted(message["content"])
                continue
            for block in message["content"]:
                if block["type"] == "text":
                    block["text"] = _scripted(block["text"])
        return await super()._messages(http)


def _scripted(text):
    for prompt, steps in (SCENES | ASKING).items():
        if prompt in text:
            return script(*steps)
    return text if AGENT_NOTE.match(text) else script(*OTHERWISE)
