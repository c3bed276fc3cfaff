"""95% intervals for mean scores, and for the differences between forecasters on the same items."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import fsum
from typing import Any

RESAMPLES = 10_000
_DIGITS = 12
"""Interval ends are rounded to this many digits, to hide floating-point error."""


class Bootstrap:
    """A bootstrap over whole questions, since one question's dates are correlated."""

    def __init__(self, items: Iterable[tuple[tuple[str, str], Sequence[float]]]) -> None:
        """Each item is its question's source and id, and a score for each forecaster."""
        import numpy as np

        questions = defaultdict[tuple[str, str], list[Sequence[float]]](list)
        for question, scores in items:
            questions[question].append(scores)
        groups = [questions[name] for name in sorted(questions)]
        self.questions = count = len(groups)
        self._scores = list(zip(*(scores for group in groups for scores in group), strict=True))
        self.means = [fsum(own) / len(own) for own in self._scores]
        totals = np.array([[len(one), *map(fsum, zip(*one, strict=True))] for one in groups])
        chance = np.random.RandomState(0)  # Its stream is the same in every version of NumPy.
        draws = (chance.randint(count, size=count) for _ in range(RESAMPLES))
        sums = np.array([np.bincount(drawn, minlength=count) @ totals for drawn in draws])
        self._resampled = (sums[:, 1:] / sums[:, :1]).T
        self._widening = self._widening_for_all_pairs()

    def interval(self, forecaster: int) -> list[float] | None:
        return self._interval(self._resampled[forecaster], self.means[forecaster], 1)

    def difference(self, first: int, second: int) -> dict[str, Any]:
        """The first mean minus the second, with an interval that holds for all pairs at once."""
        pairs = zip(self._scores[first], self._scores[second], strict=True)
        mean = fsum(one - other for one, other in pairs) / len(self._scores[first])
        resampled = self._resampled[first] - self._resampled[second]
        return {"difference": mean, "interval": self._interval(resampled, mean, self._widening)}

    def _interval(self, resampled: Any, mean: float, widening: float) -> list[float] | None:
        import numpy as np

        if self.questions < 2:
            return None
        ends = np.percentile(resampled, [2.5, 97.5]).tolist()
        return [round(mean + (end - mean) * widening, _DIGITS) + 0.0 for end in ends]

    def _widening_for_all_pairs(self) -> float:
        """The factor by which to widen intervals, so that no pair of many differs by luck.

        This is the max-statistic correction: how many times its own 95% error the worst pair is
        off, in the 95th percentile of resamples. For one pair it is 1.
        """
        import numpy as np

        errors, worst = self._resampled - np.array(self.means)[:, None], np.zeros(RESAMPLES)
        for first in range(len(errors) - 1):
            apart = np.abs(errors[first] - errors[first + 1 :])
            usual = np.maximum(np.percentile(apart, 95, axis=1, keepdims=True), 10.0**-_DIGITS)
            worst = np.maximum(worst, (apart / usual).max(axis=0))
        return max(1.0, float(np.percentile(worst, 95)))
