"""Strike a working cluster with faults, let it heal, and hold its history against the promises."""

import math
import time
from collections import Counter
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from random import Random
from threading import Event

from tests.chaos.faults import Rig
from tests.chaos.history import ROWS, History
from tests.chaos.load import DATED, PLAIN, RETENTION_DAYS, STREAMS, Load, example
from tests.support.api import eventually, ok
from tests.support.deployments import running

SENDERS = 4
AT_ONCE = 2
LONGEST_S = 3.5
HEALING_S = 120


@dataclass
class Outcome:
    faults: Counter
    history: History
    lost_bucket_replies: int

    def summary(self):
        history = self.history
        batches = history.batches.values()
        final = [tally for a in history.answers if a.is_final for tally in a.tallies.values()]
        return (
            f"{self.faults.total()} faults: {dict(sorted(self.faults.items()))}\n"
            f"{len(batches):,} batches, {sum(b.tries > 1 for b in batches):,} of them sent again; "
            f"{sum(map(history.may_double, batches)):,} of those met a Redis fault, and "
            f"{sum(tally.rows > ROWS for tally in final) // 2} were then stored twice\n"
            f"{len(history.answers):,} answers checked; "
            f"{self.lost_bucket_replies} writes to the bucket lost their reply"
        )


def campaign(folder, seed, count, only=None, report=lambda _: None, **settings):
    """The seed fixes the faults, their targets and their lengths, but not the threads' timing."""
    history, is_over, give_up = History(), Event(), [math.inf]
    with (
        running(Rig(folder, Random(seed), history, **settings)) as rig,
        ThreadPoolExecutor(SENDERS + 2) as clients,
    ):
        _create_streams(rig.api)
        load = Load(history, is_over)
        jobs = [
            clients.submit(load.send, rig.nginx.url, Random(f"{seed} {n}"), lambda: give_up[0])
            for n in range(SENDERS)
        ]
        jobs += [clients.submit(load.read, q.url, Random(f"{seed} {q.name}")) for q in rig.queriers]
        try:
            plan = _plan(rig, Random(seed), count, only)
            _strike(plan, report)
        finally:
            give_up[0] = time.monotonic() + HEALING_S
            is_over.set()
        for job in jobs:
            job.result()
        _take_stock(rig, load, history)
    faults = Counter(fault.__name__ for fault, _, _ in plan)
    return Outcome(faults, history, rig.to_bucket.lost_replies)


def _create_streams(api):
    ok(api.create(PLAIN))
    ok(api.create(DATED, {"X-P-Time-Partition": "at"}))
    retention = [{"description": "", "action": "delete", "duration": f"{RETENTION_DAYS}d"}]
    ok(api.http.put(f"/logstream/{DATED}/retention", json=retention))
    for stream in STREAMS:
        api.ingest(stream, example())


def _plan(rig, random, count, only):
    """Every kind once in each round, unless `only` gives the name of one and its target's."""
    faults, plan = list(rig.faults().items()), []
    if only:
        faults = [(getattr(rig, only[0]), [n for n in rig.nodes if n.name == only[1]])]
    while len(plan) < count:
        for fault, targets in random.sample(faults, len(faults)):
            plan.append((fault, random.choice(targets), random.uniform(0.2, LONGEST_S)))
    return plan[:count]


def _strike(plan, report):
    def strike(fault, target, seconds):
        time.sleep(seconds / 3)
        with fault(target):
            time.sleep(seconds)

    with ThreadPoolExecutor(AT_ONCE) as threads:
        active = {}
        for number, (fault, target, seconds) in enumerate(plan, 1):
            while len(active) == AT_ONCE or target in active.values():
                for done in wait(active, return_when=FIRST_COMPLETED).done:
                    done.result()
                    del active[done]
            report(
                f"{time.monotonic():.1f} {number}: {fault.__name__} {target.name} {seconds:.1f} s"
            )
            active[threads.submit(strike, fault, target, seconds)] = target
        for job in active:
            job.result()


def _take_stock(rig, load, history):
    """Once it has healed, both query nodes must answer, and retention must have done its work."""
    history.surprises += [
        f"{batch} was never acknowledged"
        for batch in history.batches.values()
        if batch.acknowledged == math.inf
    ]
    expired = f"SELECT count(*) AS n FROM {DATED} WHERE age = 'old'"

    def is_settled():
        time.sleep(0.5)
        compactions = [rig.api.http.post(f"/logstream/{stream}/compact") for stream in STREAMS]
        replies = [*compactions, rig.api.query(expired)]
        return all(reply.is_success for reply in replies) and replies[-1].json() == [{"n": 0}]

    eventually(is_settled, HEALING_S)
    everything = range(len(history.batches))
    for querier in rig.queriers:
        for stream in STREAMS:
            if not load.tally(querier.url, stream, "batch >= 0", everything, is_final=True):
                history.surprises.append(f"{querier.name} does not answer for {stream}")
