"""Feed a parser inputs near to valid ones, and cut the first that it fails on down to its cause.

The seed and the target's name fix every input, so a run that is cut short by the clock has tried
the first inputs of a longer one.
"""

import resource
import signal
import time
import traceback
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from random import Random

from common.errors import ServiceError
from tests.fuzz.mutation import mutate, pump

CPU_CAP_S = 5  # For one input.
# A long input that takes this long is tried at 4 times the size, and may take 10 times as long.
SUSPECT_S = 0.3
GROWTH_CAP_KIB = 512 * 1024
PUMP_EVERY = 40
POOL_SIZE = 200
POOLED_BYTES = 2000
SHRINKING_S = 3


@dataclass(frozen=True)
class Target:
    # Raises at a wrong result. Returns something true if the input reached the strongest oracle.
    check: Callable[[bytes], object]
    seeds: Sequence[bytes]
    words: Sequence[bytes] = ()
    vary: Callable[[Random, bytes], bytes] | None = None  # A change that knows the format.
    refusals: tuple[type[Exception], ...] = (ServiceError,)
    quick: int = 500  # Inputs in the test suite.
    largest: int = 60_000


class Runaway(BaseException):
    """Not an Exception, so that no parser can take it for bad input."""


class Finding(Exception):
    def __init__(self, data, cause):
        super().__init__(f"{cause!r:.300} for these {len(data)} bytes: {data!r:.1000}")
        self.data = data


@dataclass
class Tally:
    tried: int = 0
    taken: int = 0


def attempt(target, data, cap_s=None):
    def give_up(*_):
        raise Runaway(f"over {cap_s:.1f} s of CPU")

    cap_s = cap_s or CPU_CAP_S
    peak, before = _peak_kib(), signal.signal(signal.SIGPROF, give_up)
    signal.setitimer(signal.ITIMER_PROF, cap_s)
    try:
        with suppress(*target.refusals):
            return target.check(data)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, before)
        if (growth := _peak_kib() - peak) > GROWTH_CAP_KIB:
            raise Runaway(f"{growth} KiB more memory")


def fuzz(name, target, seed, goes_on):
    """Inputs that are taken join the pool, so changes pile up without leaving the format."""
    random, pool, tally = Random(f"{seed} {name}"), list(target.seeds), Tally()
    while goes_on(tally):
        is_seed = tally.tried < len(target.seeds)
        data, pumped = pool[tally.tried] if is_seed else _changed(random, target, pool), None
        if not is_seed and tally.tried % PUMP_EVERY == 0:
            pumped = pump(random, random.choice(pool), target.words)
            data = pumped(target.largest)
        try:
            start = time.process_time()
            is_taken = bool(attempt(target, data))
            if pumped and (spent := time.process_time() - start) > SUSPECT_S:
                attempt(target, data := pumped(4 * target.largest), 10 * spent)
        except Runaway as error:
            raise Finding(data, error) from error
        except Exception as error:
            raise Finding(_shrunk(target, data, _place(error)), error) from error
        tally.tried += 1
        tally.taken += is_taken
        if is_taken and not is_seed and len(data) < POOLED_BYTES:
            pool.append(data)
            if len(pool) > POOL_SIZE:
                del pool[random.randrange(len(target.seeds), len(pool))]
    return tally


def _changed(random, target, pool):
    data = random.choice(random.choice([target.seeds, pool]))
    for _ in range(random.choice([1, 1, 1, 2, 3, 6])):
        if target.vary and random.random() < 0.6:
            data = target.vary(random, data)
        else:
            data = mutate(random, data, target.words, pool)
    return data


def _shrunk(target, data, place):
    def fails_alike(smaller):
        try:
            attempt(target, smaller)
        except (Exception, Runaway) as error:
            return _place(error) == place
        return False

    step, deadline = len(data) // 2, time.process_time() + SHRINKING_S
    while step:
        at = 0
        while at < len(data) and time.process_time() < deadline:
            smaller = data[:at] + data[at + step :]
            data, at = (smaller, at) if fails_alike(smaller) else (data, at + step)
        step //= 2
    return data


def _place(error):
    frame = traceback.extract_tb(error.__traceback__)[-1]
    return type(error), frame.filename, frame.lineno


def _peak_kib():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
