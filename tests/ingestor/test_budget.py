import asyncio

import pytest

from common.errors import Kind, ServiceError
from ingestor.pipeline.budget import Budget


def test_a_small_request_does_not_overtake_a_large_one():
    async def scenario():
        budget = Budget(10, patience_s=60)
        await budget.take(8)
        large, small = asyncio.create_task(budget.take(10)), asyncio.create_task(budget.take(1))
        await asyncio.sleep(0)
        budget.give(8)
        await large
        assert not small.done()
        budget.give(10)
        await small

    asyncio.run(scenario())


def test_overload_is_refused_and_costs_no_room():
    async def scenario():
        budget = Budget(10, patience_s=0.01)
        await budget.take(8)
        with pytest.raises(ServiceError, match="overloaded") as refusal:
            await budget.take(5)
        assert refusal.value.kind is Kind.UNAVAILABLE
        await budget.take(2)

    asyncio.run(scenario())
