"""The real product, as processes, against the test doubles.

    def test_it_answers(door):
        door.owner.say(script({"text": "Hello."}))
        door.owner.wait_for("Hello.")

`door` is a new tenant's bot on a node that many tests share; `yard.add_bot(...)` makes others.
`new_yard` is for tests that need a node of their own, to kill it or to give it settings. Either
way the test's own ORM points at that install, so it can call actions as a command would.
"""

from importlib import import_module

from tests.harness.doubles import Doubles
from tests.harness.waiting import wait_until

__all__ = ["GUEST", "OWNER", "Door", "Doubles", "Yard", "wait_until"]


def __getattr__(name):
    """These import the models, and `python -m tests.harness.postgres` runs without Django."""
    if name not in __all__:
        raise AttributeError(name)
    return getattr(import_module("tests.harness.yard"), name)
