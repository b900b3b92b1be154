import asyncio

from ingestor.pipeline.budget import Budget


def test_the_stream_that_holds_least_goes_first_and_may_use_the_reserve():
    async def scenario():
        budget = Budget(100, patience_s=60, reserve=20)
        await budget.take(100, "noisy")
        flood = asyncio.create_task(budget.take(1, "noisy"))
        await asyncio.sleep(0)
        await asyncio.wait_for(budget.take(20, "quiet"), 30)
        late = asyncio.create_task(budget.take(30, "late"))
        await asyncio.sleep(0)
        budget.give(30, "noisy")
        await late
        assert not flood.done()
        budget.give(30, "late")
        await flood

    asyncio.run(scenario())


def test_a_request_cancelled_as_its_turn_comes_keeps_no_room():
    async def scenario():
        budget = Budget(10, patience_s=60)
        await budget.take(10)
        waiter = asyncio.create_task(budget.take(10))
        await asyncio.sleep(0)
        budget.give(10)
        waiter.cancel()
        await asyncio.wait_for(budget.take(10), 30)

    asyncio.run(scenario())
