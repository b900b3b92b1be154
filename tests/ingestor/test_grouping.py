"""Requests leave the queue in groups, and a group's rows go to the requests that sent them."""

import asyncio
import json
from collections import Counter

from common.catalog.head import new_head
from common.catalog.heads import Heads
from common.checkpoints import carry_on
from common.store.local import LocalStore
from ingestor.decoding.agreement import Agreement
from ingestor.decoding.decoder import MAX_GROUP_CELLS, Decoder
from ingestor.pipeline.grouping import MAX_GROUP_BYTES, Grouping
from ingestor.submission import Submission


def test_a_group_waits_for_senders_that_were_just_answered_but_not_for_ever():
    async def run():
        queue = Grouping(len)
        queue.expect(2)
        queue.add("a")
        asyncio.get_running_loop().call_soon(queue.add, "b")
        assert await queue.take() == ["a", "b"]
        queue.add("c")
        assert await queue.take() == ["c"]

    asyncio.run(run())


def test_a_group_is_bounded_and_keeps_the_order():
    async def run():
        queue = Grouping(lambda _: MAX_GROUP_BYTES // 2)
        for item in "abc":
            queue.add(item)
        assert await queue.take() == ["a", "b"]
        queue.put_back(["a", "b"])
        assert [await queue.take(), await queue.take()] == [["a", "b"], ["c"]]
        assert not queue

    asyncio.run(run())


def test_a_wide_group_becomes_several_tables_and_a_bad_line_spoils_only_itself(tmp_path):
    heads = Heads(LocalStore(tmp_path))
    head = heads.create(new_head("wide", 0))
    bodies = [
        "\n".join(json.dumps({"sender": sender, f"k{row % 900}": row}) for row in range(1000))
        for sender in range(9)
    ]
    decoder = Decoder(Agreement(heads, 1000, Counter(), carry_on), max_depth=10)
    for tail, refused in [("", 0), ("\nnot JSON", 1)]:
        group = [Submission(body.encode()) for body in [*bodies[:-1], bodies[-1] + tail]]
        parts = list(decoder.decode(head, group, 0))
        assert sorted(place for part in parts for place in part.outcomes) == list(range(9))
        assert sum(len(o.refusals) for part in parts for o in part.outcomes.values()) == refused
        for part in parts:
            assert len(part.table) * part.table.num_columns <= MAX_GROUP_CELLS
            assert part.table["sender"].to_pylist() == sorted([*part.outcomes] * 1000)
            assert part.table["k899"].drop_null().to_pylist() == [899] * len(part.outcomes)
