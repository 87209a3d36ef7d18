"""Bayesian counting, and EM where the counts are not observed (Lauritzen, 1995)."""

from collections.abc import Callable

import numpy as np

from reasoner.analysis.learning.beliefs import Beliefs
from reasoner.analysis.learning.data import Data
from reasoner.analysis.learning.options import Options, Search
from reasoner.model.arrays import Floats

_RESTARTS = 4
_GROWTH, _LONGEST = 1.6, 200.0
_FARTHEST = 2.0  # the most that lengthening a step may add to a logarithm
_CLEARLY = 100  # tolerances by which a restart must win


def searches(
    data: Data, prior: Beliefs, options: Options, rng: np.random.Generator, tell: Callable[[str], None]
) -> tuple[Search, list[Search]]:
    """The best search, and all of them. The first starts from the author's values."""
    best = _climb(data, prior, prior.values, options, lambda step: tell(f"iteration {step}"))
    found, restarts = [best], options.restarts
    if restarts is None:
        restarts = _RESTARTS * any(episode.has_hidden for episode in data.episodes)
    for start in range(restarts if best.method == "em" else 0):

        def report(step: int, start: int = start) -> None:
            tell(f"restart {start + 1} of {restarts}, iteration {step}")

        # Half of each start is the author's, so that the states of a hidden variable tend to keep their meanings.
        values = (prior.values + prior.normalised(rng.exponential(size=len(prior.values)))) / 2
        found.append(_climb(data, prior, values, options, report))
        if found[-1].history[-1] > best.history[-1] + _CLEARLY * options.tolerance * abs(best.history[-1]):
            best = found[-1]
    return best, found


def _climb(data: Data, prior: Beliefs, values: Floats, options: Options, tell: Callable[[int], None]) -> Search:
    """Steps lengthen while that pays (Salakhutdinov and Roweis, 2003). One that loses is taken again plainly."""

    def score(values: Floats) -> tuple[float, Floats]:
        log_likelihood, counts = data.counts(values)
        return log_likelihood + prior.log_weight(values), counts

    height, counts = score(values)
    history, length = [height], 1.0
    for step in range(1, options.max_iterations + 1):
        tell(step)
        plain = prior.mean_after(counts)
        trial = _lengthened(prior, values, plain, length) if length > 1 else plain
        height, new_counts = score(trial)
        if length > 1 and not height >= history[-1]:
            trial, length = plain, 1.0
            height, new_counts = score(trial)
        if step == 1 and _are_observed(data, prior, counts, new_counts):
            return Search("counting", trial, new_counts, [*history, height], True)
        is_flat = height - history[-1] <= options.tolerance * max(abs(height), 1.0)
        values, counts = trial, new_counts
        history.append(height)
        if is_flat and length == 1:
            return Search("em", values, counts, history, True)
        length = 1.0 if is_flat else min(length * _GROWTH, _LONGEST)
    return Search("em", values, counts, history, False)


def _are_observed(data: Data, prior: Beliefs, counts: Floats, later: Floats) -> bool:
    """Whether the counts are the same at any values. They also stay put at a symmetric saddle, so others are tried."""
    uneven = prior.normalised(2 + np.sin(np.arange(len(counts)) ** 2))
    return np.allclose(counts, later, 1e-10, 1e-12) and np.allclose(counts, data.counts(uneven)[1], 1e-10, 1e-12)


def _lengthened(prior: Beliefs, values: Floats, plain: Floats, length: float) -> Floats:
    is_alive = (values > 0) & (plain > 0)
    move = np.log(np.divide(plain, values, out=np.ones(len(values)), where=is_alive))
    return prior.normalised(plain * np.exp(np.clip((length - 1) * move, -_FARTHEST, _FARTHEST)))
