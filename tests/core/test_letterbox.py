import asyncio

from botyard.core import letterbox
from tests.harness.waiting import wait_until


async def test_hints_arrive_whole_and_in_order_while_a_node_listens(settings, tmp_path):
    settings.HOME, taken = tmp_path, []
    letterbox.post({"before": "any node"})
    node = asyncio.create_task(letterbox.collect(taken.append))
    await asyncio.to_thread(wait_until, lambda: any(tmp_path.iterdir()))
    for hint in ({"n": 1}, {"too long": "x" * 70_000}, {"n": "two\nlines"}):
        letterbox.post(hint)
    await asyncio.to_thread(wait_until, lambda: len(taken) == 2)
    assert taken == [{"n": 1}, {"n": "two\nlines"}]
    node.cancel()
    await asyncio.wait([node])
    letterbox.post({"after": "the node"})
    assert not any(tmp_path.iterdir())
