"""Learning on random theories, whose ordinary answers are checked against enumeration elsewhere.

LEARNING_SEEDS=start:stop runs other seeds.
"""

import os

import numpy as np
import pytest
from oracle.cases import draw_case

import reasoner

SEEDS = range(*map(int, os.environ.get("LEARNING_SEEDS", "0:20").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_the_formulas_and_the_saved_file_give_the_ordinary_likelihood(seed, tmp_path):
    case = draw_case(seed)
    if any(call.conflict for call in case.calls):
        pytest.skip("its findings are impossible")
    files = case.write(tmp_path)
    kb = reasoner.load(*files)
    net = kb.network()
    drawn = net.sample(1, seed=seed).iloc[0].drop(list(net.findings)).sample(frac=0.7, random_state=seed).to_dict()
    kb.observe(drawn)
    try:
        fit = kb.fit(max_iterations=6, restarts=1)
    except reasoner.InputError as error:
        assert "nothing can be learned" in str(error)
        pytest.skip("its findings depend on no parameter")
    assert fit.log_likelihood_before == pytest.approx(kb.network().log_evidence())
    assert min(np.diff(start.history).min() for start in fit.starts) > -1e-9
    fit.save(tmp_path / "learned.ttl")
    learned = reasoner.load(*files, tmp_path / "learned.ttl")
    assert fit.log_likelihood == pytest.approx(learned.network(findings=drawn).log_evidence(), abs=1e-3)
