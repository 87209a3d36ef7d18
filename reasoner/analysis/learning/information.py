"""How much the data alone say of each parameter, from the curvature of the log likelihood.

Expected counts overstate it. A hidden cause with one effect has many of them, and yet a whole ridge of values fits
equally well. So the observed information is found by differencing the counts (Jamshidian and Jennrich, 2000).
"""

from collections.abc import Callable

import numpy as np

from reasoner.analysis.learning.beliefs import Beliefs
from reasoner.analysis.learning.data import Data
from reasoner.model.arrays import Floats

MOST_ENTRIES = 3000
"""Each costs a pass over the data, and together they make a square matrix."""
_STEP, _FLAT = 1e-5, 1e-9


def effective_cases(data: Data, beliefs: Beliefs, tell: Callable[[str], None]) -> Floats | None:
    """For each parameter, the number of complete cases that would fix it as closely. None if there are too many."""
    values, owner = beliefs.values, beliefs.owner

    def slope(at: Floats) -> Floats:
        """The gradient to the logarithms of the entries, before they are normalised."""
        counts = data.counts(at)[1]
        return counts - beliefs.totals(counts)[owner] * at

    uses = beliefs.totals(data.counts(values)[1])[owner]
    live = np.flatnonzero(uses * values > 1e-6)
    if len(live) > MOST_ENTRIES:
        return None
    here, curvature = slope(values), np.empty((len(live), len(live)))
    for i, entry in enumerate(live.tolist()):
        tell(f"Finding what the data identify, {i + 1} of {len(live)}")
        moved = values.copy()
        moved[entry] *= np.exp(_STEP)
        curvature[i] = (here - slope(beliefs.normalised(moved)))[live] / _STEP
    # On this scale complete data give the identity, once the direction that only rescales a row is filled in.
    scale, root = np.sqrt(uses * values)[live], np.sqrt(values[live])
    rescaling = np.outer(root, root) * np.equal.outer(owner[live], owner[live])
    kept, directions = np.linalg.eigh((curvature + curvature.T) / 2 / np.outer(scale, scale) + rescaling)
    variances = np.zeros(len(values))
    variances[live] = values[live] / uses[live] * (directions**2 @ (1 / np.maximum(abs(kept), _FLAT)) - values[live])
    spread, variance = beliefs.totals(values * (1 - values)), beliefs.totals(variances)
    return np.divide(spread, variance, out=beliefs.totals(uses * values), where=(variance > 0) & (spread > 1e-6))
