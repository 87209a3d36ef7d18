"""`Network.fit`, against closed forms and EM by enumeration."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import reasoner
from reasoner import ContradictionError, InputError


def network(write, tables, name="net.bif"):
    """From name → (parents, table). States are 0, 1, …"""
    text = "network n {}\n"
    for child, (_, table) in tables.items():
        states = np.shape(table)[-1]
        text += f"variable {child} {{ type discrete [{states}] {{ {', '.join(map(str, range(states)))} }}; }}\n"
    for child, (parents, table) in tables.items():
        rows = ""
        for at in np.ndindex(np.shape(table)[:-1]):
            key = f"({', '.join(map(str, at))})" if parents else "table"
            rows += f"{key} {', '.join(map(str, np.asarray(table)[at].tolist()))}; "
        text += f"probability ({child}{' | ' * bool(parents)}{', '.join(parents)}) {{ {rows}}}\n"
    return reasoner.read_network(write(name, text))


def table(net, child):
    parents = net.parents(child)
    rows = [
        list(net.marginals(do=dict(zip(parents, states, strict=True)), targets=child)[child].values())
        for states in product(*map(net.states, parents))
    ]
    return np.reshape(rows, [len(net.states(name)) for name in [*parents, child]])


def diamond(seed):
    rng = np.random.default_rng(seed)
    shapes = {"A": ("", [2]), "B": ("A", [2, 3]), "C": ("A", [2, 4]), "D": ("BC", [3, 4, 2])}
    return {child: (parents, rng.dirichlet([2] * shape[-1], shape[:-1])) for child, (parents, shape) in shapes.items()}


def blanked(frame, columns, share, seed):
    frame = frame.astype(int).astype(float)
    frame[columns] = frame[columns].mask(np.random.default_rng(seed).random((len(frame), len(columns))) < share)
    return frame


def test_complete_cases_give_the_dirichlet_mean(write):
    net = network(write, {"A": ("", [0.5, 0.5]), "B": ("A", [[0.2, 0.8, 0], [0.1, 0.3, 0.6]])})
    learned = net.fit(pd.DataFrame({"A": [0, 0, 0, 1], "B": [0, 0, 1, 2]}), prior=2)
    assert table(learned, "A") == pytest.approx([4 / 6, 2 / 6])
    assert table(learned, "B") == pytest.approx(np.array([[2.4 / 5, 2.6 / 5, 0], [0.2 / 3, 0.6 / 3, 2.2 / 3]]))
    assert table(net, "A") == pytest.approx([0.5, 0.5])
    assert learned.fitted.method == "counting"
    assert [note[:2] for note in learned.fitted.fixed] == [("B", "zeros in its table: 1")]
    assert [(one.parameter, one.seen) for one in learned.fitted.estimates][1] == ("B, if A = 0", pytest.approx(3))


@pytest.mark.parametrize("columns", [["A", "B", "C", "D"], ["B"], ["A", "D"]])
@pytest.mark.parametrize("rows", [1, 3, 150])
def test_an_iteration_equals_enumeration(write, columns, rows):
    tables = diamond(1)
    net = network(write, tables)
    frame = blanked(net.sample(rows, seed=2), columns, 0.4 * (rows > 1), 3)
    joint, expected, log_likelihood = np.einsum("a,ab,ac,bcd->abcd", *(t for _, t in tables.values())), 0, 0
    for case in frame[list("ABCD")].to_numpy():
        masks = [np.isnan(x) | (np.arange(size) == x) for x, size in zip(case, joint.shape, strict=True)]
        posterior = np.einsum("abcd,a,b,c,d->abcd", joint, *masks)
        expected, log_likelihood = expected + posterior / posterior.sum(), log_likelihood + np.log(posterior.sum())
    learned = net.fit(frame, max_iterations=1, prior=0.5)
    assert learned.fitted.log_likelihood_before == pytest.approx(log_likelihood)
    for child, (parents, old) in tables.items():
        counts = np.einsum(f"abcd->{(parents + child).lower()}", expected) + 0.5 * old
        assert table(learned, child) == pytest.approx(counts / counts.sum(axis=-1, keepdims=True))


def test_integer_columns_with_blanks_are_used_and_the_likelihood_never_falls(write):
    truth = network(write, diamond(4), "truth.bif")
    cases = truth.sample(20_000, seed=5)
    learned = network(write, diamond(7)).fit(blanked(cases, list("ABCD"), 0.1, 6), prior=0)
    (start,) = learned.fitted.starts
    assert learned.fitted.converged
    assert len(start.history) > 3
    assert np.diff(start.history).min() > -1e-8
    assert learned.fitted.log_likelihood == pytest.approx(start.history[-1])
    assert learned.fitted.estimates[0].seen == pytest.approx(20_000)
    assert table(learned, "C") == pytest.approx(
        pd.crosstab(cases["A"], cases["C"], normalize="index").to_numpy(), abs=0.02
    )


def test_restarts_break_the_symmetry_of_a_hidden_class(write):
    telling, flat = [[0.9, 0.1], [0.2, 0.8]], np.full((2, 2), 0.5)
    truth = network(write, {"H": ("", [0.7, 0.3])} | dict.fromkeys("XYZ", ("H", telling)), "truth.bif")
    net = network(write, {"H": ("", [0.5, 0.5])} | dict.fromkeys("XYZ", ("H", flat)))
    frame = truth.sample(20_000, targets=list("XYZ"), seed=1)
    assert table(net.fit(frame, restarts=0), "H") == pytest.approx([0.5, 0.5])
    learned = net.fit(frame)
    order = np.argsort(-table(learned, "H"))
    assert table(learned, "H")[order] == pytest.approx([0.7, 0.3], abs=0.02)
    assert table(learned, "X")[order] == pytest.approx(np.array(telling), abs=0.02)
    assert (learned.fitted.converged, len(learned.fitted.starts), learned.fitted.unidentified) == (True, 5, [])
    assert (table(net.fit(frame), "X") == table(learned, "X")).all()
    assert net.fit(frame, max_iterations=2).fitted.converged is False


def test_a_hidden_cause_with_one_effect_is_reported(write):
    tables = {"H": ("", [0.6, 0.4]), "X": ("H", [[0.9, 0.1], [0.2, 0.8]]), "Y": ("X", [[0.7, 0.3], [0.4, 0.6]])}
    net = network(write, tables | {"Z": ("", [0.5, 0.5])})
    notes = net.fit(net.sample(3000, targets=["X", "Y"], seed=1)).fitted.unidentified
    assert [note.parameter for note in notes] == ["H", "X, if H = 0", "X, if H = 1", "Z"]
    assert notes[-1].reason == "no case in the data uses it"


def test_two_batches_equal_one_fit_on_both_unless_the_first_fades(write):
    net = network(write, {"A": ("", [0.25, 0.25, 0.5])})
    first, second = pd.DataFrame({"A": [0, 0, 1]}), pd.DataFrame({"A": [2, 2, 0, 2]})
    assert table(net.fit(first).fit(second), "A") == pytest.approx(np.array([3.25, 1.25, 3.5]) / 8)
    assert table(net.fit(pd.concat([first, second])), "A") == pytest.approx(np.array([3.25, 1.25, 3.5]) / 8)
    assert table(net.fit(first).fit(second, forget=0.5), "A") == pytest.approx(np.array([2.125, 0.625, 3.25]) / 6)


def test_the_genetic_algorithm_nears_the_frequencies(write):
    net = network(write, {"A": ("", [0.2, 0.3, 0.5]), "B": ("", [0.5, 0.5]), "C": ("", [0.4, 0.6])})
    learned = net.fit(pd.DataFrame({"A": [0] * 6 + [1] * 3 + [2], "B": [0] * 2 + [1] * 8}), method="genetic")
    assert table(learned, "A") == pytest.approx([0.6, 0.3, 0.1], abs=0.01)
    assert table(learned, "B") == pytest.approx([0.2, 0.8], abs=0.01)
    assert table(learned, "C") == pytest.approx([0.4, 0.6])
    assert learned.fitted.iterations == 100
    assert np.diff(learned.fitted.starts[0].history).min() >= 0


def test_faults_are_named(write):
    net = network(write, {"A": ("", [0.5, 0.5]), "B": ("A", [[1, 0], [0.5, 0.5]])})
    with pytest.raises(ContradictionError, match="index 3: the network gives this case probability 0"):
        net.fit(pd.DataFrame({"A": [0, 1, 1, 0, 0], "B": [0, 1, None, 1, 0]}))
    with pytest.raises(InputError, match="every cell is blank"):
        net.fit(pd.DataFrame({"A": [None]}))
    for options in ({"method": "guess"}, {"forget": 2}, {"prior": -1}, {"max_iterations": 0.5}, {"iterations": 3}):
        with pytest.raises(InputError, match=next(iter(options))):
            net.fit(pd.DataFrame({"A": [0]}), **options)
