import pytest

from tests.chaos import plan
from tests.chaos.run import SETTINGS, Chaos


@pytest.mark.cluster
def test_it_keeps_its_promises_under_every_kind_of_fault(new_cluster, postgres):
    verdict = Chaos(new_cluster(**SETTINGS), postgres, plan.SHORT).play(seed=1)
    print(verdict)
    assert not verdict.broken
    assert verdict.faults.keys() == plan.FAULTS.keys()
    assert verdict.answered
