"""A token bucket that may go into debt, so that a request of any size has its turn."""

import math


class Allowance:
    """It starts full. Whoever spends takes from `left`."""

    def __init__(self, burst: float = math.inf, per_second: float = 0) -> None:
        self.left = self._burst = burst
        self._per_second = per_second
        self._filled_at_s = 0.0

    def refill(self, now_s: float) -> float:
        earned = max(now_s - self._filled_at_s, 0) * self._per_second
        self.left, self._filled_at_s = min(self.left + earned, self._burst), now_s
        return self.left
