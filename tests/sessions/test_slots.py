import asyncio
from contextlib import AsyncExitStack

from sessions.runtime.slots import Slots

FLOODER, OTHER = 1, 2


async def test_it_keeps_room_for_another_tenant_during_a_flood_and_serves_it_first():
    slots, served, finish = Slots(4), [], asyncio.Event()

    async def turn(tenant):
        async with slots.hold(tenant):
            served.append(tenant)
            await finish.wait()

    async with AsyncExitStack() as running:
        for _ in range(3):
            await running.enter_async_context(slots.hold(FLOODER))
        turns = [asyncio.create_task(turn(t)) for t in [FLOODER] * 10 + [OTHER] * 2]
        await asyncio.sleep(0)
        assert served == [OTHER]
        turns[0].cancel()
    finish.set()
    await asyncio.wait(turns)
    assert sorted(served) == [FLOODER] * 9 + [OTHER] * 2
    assert served.index(OTHER, 1) < 5
