import asyncio

from botyard.core.concurrency import Turnstile


async def most_inside_at_once(turnstile):
    inside, counts = set(), []

    async def visit(number):
        async with turnstile.hold():
            inside.add(number)
            counts.append(len(inside))
            await asyncio.sleep(0)
            inside.remove(number)

    await asyncio.gather(*map(visit, range(10)))
    return max(counts)


async def test_it_lets_only_so_many_in():
    assert await most_inside_at_once(Turnstile(2, seconds=60)) == 2


async def test_one_that_lingers_gives_up_its_place_once():
    turnstile = Turnstile(1, seconds=0.05)
    async with turnstile.hold(), turnstile.hold():
        pass
    turnstile._seconds = 60
    assert await most_inside_at_once(turnstile) == 1
