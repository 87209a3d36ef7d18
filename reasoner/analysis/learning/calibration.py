"""Whether predictions come true as often as they say."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from reasoner.model.arrays import Floats, Ints

BINS = 10


class Bin(NamedTuple):
    predictions: int
    predicted: float
    observed: float


@dataclass(frozen=True)
class Calibration:
    """Means over the labels. `brier` sums over the states, so it is at most 2, and `log_loss` is in nats.

    Every state's probability falls in one of ten `bins`. `error` is the mean gap between a bin's predicted and observed
    frequencies, weighted by its size.
    """

    labels: int
    log_loss: float
    brier: float
    error: float
    bins: list[Bin]

    @classmethod
    def of(cls, posteriors: Floats, labels: Ints) -> "Calibration":
        happened = labels[:, None] == np.arange(posteriors.shape[1])
        which = np.minimum(posteriors * BINS, BINS - 1).astype(int).ravel()
        sizes, predicted, observed = (np.bincount(which, w) for w in (None, posteriors.ravel(), happened.ravel()))
        with np.errstate(divide="ignore"):
            log_loss = -np.log(posteriors[happened]).mean()
        return cls(
            len(labels),
            float(log_loss),
            float(((posteriors - happened) ** 2).sum(axis=1).mean()),
            float(abs(predicted - observed).sum() / len(which)),
            [Bin(int(n), float(p / n), float(o / n)) for n, p, o in zip(sizes, predicted, observed, strict=True) if n],
        )
