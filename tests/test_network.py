"""The questions that a network answers, against enumeration; and faults that other programs have had."""

import math
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from brute_force import joint, marginal, node, opened, random_findings, random_nodes
from conftest import fragment
from numpy.testing import assert_allclose

import reasoner

YES = ["no", "yes"]
OR = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]


@pytest.mark.parametrize("seed", range(60))
def test_every_question_agrees_with_enumeration(tmp_path, seed):
    rng = np.random.default_rng(seed)
    nodes = random_nodes(rng, zeros=0.3 * (seed % 2))
    net, findings = opened(tmp_path, nodes), random_findings(rng, nodes, soft=0.3 * (seed % 3 > 0))
    do = random_findings(rng, nodes, 0.15, 0) if seed % 4 == 0 else None
    table, axes = joint(nodes, findings, do), rng.permutation(len(nodes))[: rng.integers(1, 4)].tolist()
    names = [nodes[axis].name for axis in axes]
    assert net.probability(findings, do=do) == pytest.approx(table.sum(), rel=1e-10)
    if not table.any():
        for targets in (None, names):
            with pytest.raises(reasoner.ContradictionError):
                net.marginals(findings, targets, do=do)
        return
    for targets in (None, names):
        for name, posterior in net.marginals(findings, targets, do=do).items():
            assert_allclose(list(posterior.values()), marginal(table, int(name[1:])), rtol=1e-10)
    assert_allclose(list(net.joint(names, findings, do=do).values()), marginal(table, *axes).ravel(), rtol=1e-10)
    for targets, weights in ((None, table / table.sum()), (names, marginal(table, *axes))):
        best = net.most_probable(findings, targets, do=do)
        assert weights[tuple(int(state[1:]) for state in best.values())] == pytest.approx(weights.max(), rel=1e-10)
        assert best.probability == pytest.approx(weights.max(), rel=1e-10)
    drawn, expected = net.sample(4000, findings, names, do=do, seed=seed), marginal(table, *axes)
    counts = np.zeros(expected.shape)
    np.add.at(counts, tuple(drawn[name].cat.codes for name in names), 1)
    assert (abs(counts - 4000 * expected) <= 5 * np.sqrt(4000 * expected) + 2 * (expected > 0)).all()


@pytest.mark.parametrize("seed", range(24))
def test_a_batch_agrees_with_enumeration(tmp_path, seed):
    rng = np.random.default_rng(seed)
    nodes = random_nodes(rng, zeros=0.2)
    net, rows = opened(tmp_path, nodes), [0, 1, 3, 16, 17, 70][seed % 6]
    frame = net.sample(rows, targets=["v6", "v1", "v3", "v4"], seed=seed).astype([object, "str", "category"][seed % 3])
    frame = frame.mask(rng.random(frame.shape) < [0, 0.3][seed // 6 % 2])
    targets = [None, ["v3", "v0"]][seed // 12]
    result = net.marginals_batch(frame, targets)
    assert list(result) == (targets or net.variables)
    assert result["v0"].shape == (rows, len(nodes[0].states))
    for row in range(rows):
        table = joint(nodes, frame.iloc[row].dropna().to_dict())
        for name, posteriors in result.items():
            assert_allclose(posteriors[row], marginal(table, int(name[1:])), rtol=1e-10)


def test_changing_what_is_observed_from_many_threads(tmp_path):
    rng = np.random.default_rng(0)
    nodes = random_nodes(rng)
    net, cases = opened(tmp_path, nodes), [random_findings(rng, nodes, soft=0) for _ in range(100)] * 4
    with ThreadPoolExecutor(4) as pool:
        for findings, answers in zip(cases, pool.map(net.marginals, cases), strict=True):
            assert_allclose(list(answers["v2"].values()), marginal(joint(nodes, findings), 2), rtol=1e-10)


def test_cases_as_people_write_them(tmp_path, write):
    nodes = [node("Wet", [], [0.5, 0.5], ["True", "False"]), node("n", ["Wet"], [[0.9, 0.1], [0.3, 0.7]], ["0", "1"])]
    nodes.append(node("age", ["n"], [[0.5, 0.4, 0.1], [0.1, 0.2, 0.7]], ["[0, 1.5)", ">=1.5", "NA"]))
    net = opened(tmp_path, nodes)
    frame = pd.DataFrame({"wet": [True, None, False], "n": [1.0, 0.0, np.nan], "age": ["", "NA", "[0, 1.5)"]})
    table = write("cases.csv", "Cases\n\nWET;n;age\ntrue;1;\n;0;NA\nFALSE;;[0, 1.5)\n")
    cases = [{"Wet": "True", "n": "1"}, {"n": "0", "age": "NA"}, {"Wet": "False", "age": "[0, 1.5)"}]
    for result in (net.marginals_batch(frame), net.marginals_batch(table)):
        for axis, one in enumerate(nodes):
            assert_allclose(result[one.name], [marginal(joint(nodes, case), axis) for case in cases])
    assert net.marginals(["age = >=1.5", "wet=true"])["n"] == net.marginals({"age": ">=1.5", "Wet": True})["n"]
    with pytest.raises(reasoner.FindingError, match=r"at the index 1: 2 is not a state of n"):
        net.marginals_batch(pd.DataFrame({"n": [0, 2]}))
    with pytest.raises(reasoner.InputError, match="did you mean age"):
        net.marginals_batch(pd.DataFrame({"ages": ["NA"]}))


def test_two_equal_readings_both_count(tmp_path):
    sensors = [node(name, ["ill"], [[0.9, 0.1], [0.2, 0.8]], YES) for name in "ab"]
    net = opened(tmp_path, [node("ill", [], [0.99, 0.01], YES), *sensors])
    assert net.marginals({"a": "yes", "b": "yes"})["ill"]["yes"] == pytest.approx(0.0064 / (0.0064 + 0.0099))


def test_a_diamond_is_exact(tmp_path):
    nodes = [
        node("cloudy", [], [0.5, 0.5], YES),
        node("sprinkler", ["cloudy"], [[0.5, 0.5], [0.9, 0.1]], YES),
        node("rain", ["cloudy"], [[0.8, 0.2], [0.2, 0.8]], YES),
        node("wet", ["sprinkler", "rain"], [[[1, 0], [0.1, 0.9]], [[0.1, 0.9], [0.01, 0.99]]], YES),
    ]
    wet = opened(tmp_path, nodes).marginals()["wet"]
    assert (wet["yes"], wet.method) == (pytest.approx(0.6471), "exact")


def test_the_likeliest_state_alone_is_not_that_in_the_likeliest_pair(tmp_path):
    net = opened(tmp_path, [node("a", [], [3 / 7, 4 / 7]), node("b", ["a"], [[0, 1], [0.5, 0.5]])])
    assert net.most_probable(targets="a") == {"a": "s1"}
    assert net.most_probable() == {"a": "s0", "b": "s1"}


def test_a_contradiction_is_named_in_any_component(tmp_path):
    roots = [node(name, [], [0.5, 0.5], YES) for name in ("a", "b", "c", "lone")]
    net = opened(tmp_path, [*roots, node("either", "ab", OR, YES), node("copy", "c", np.eye(2), YES)])
    impossible = {"c": "no", "a": "no", "b": "no", "either": "yes"}
    message = "cannot all be true: a = no, b = no and either = yes"
    for ask in (net.marginals, net.most_probable, lambda findings: net.marginals(findings, "lone")):
        with pytest.raises(reasoner.ContradictionError, match=message):
            ask(impossible)
    with pytest.raises(reasoner.ContradictionError, match=f"index 20: these findings {message}"):
        net.marginals_batch(pd.DataFrame([impossible | {"a": "yes"}] * 20 + [impossible]), "copy")
    assert [posterior["yes"] for posterior in net.marginals({"c": "yes"}).values()] == [0.5, 0.5, 1, 0.5, 0.75, 1]


def test_two_thousand_features_have_a_finite_log_evidence(tmp_path):
    features = [node(f"f{i}", ["class"], [[0.9, 0.1], [0.8, 0.2]]) for i in range(2000)]
    net = opened(tmp_path, [node("class", [], [0.5, 0.5]), *features])
    findings = {one.name: "s1" if i < 291 else "s0" for i, one in enumerate(features)}
    logs = [math.log(0.5) + 291 * math.log(p) + 1709 * math.log(1 - p) for p in (0.1, 0.2)]
    share = math.exp(logs[1] - np.logaddexp(*logs))
    assert net.log_evidence(findings) == pytest.approx(np.logaddexp(*logs), rel=1e-12)
    assert net.probability(findings) > 0
    assert net.marginals(findings)["class"]["s1"] == pytest.approx(share)
    assert net.marginals_batch(pd.DataFrame([findings] * 5), "class")["class"][:, 1] == pytest.approx(share)
    assert net.most_probable(findings).probability == pytest.approx(share)


def test_rare_outcomes_add_up(tmp_path):
    net = opened(tmp_path, [node("x", [], [1 - 2e-8, 1e-8, 1e-8])])
    assert net.probability({"x": {"s1": 1, "s2": 1}}) == pytest.approx(2e-8, rel=1e-12)


def test_a_condition_with_its_negation_is_false_under_any_grouping(model):
    for condition in ("a() and (b() and not a())", "(a() and b()) and not a()", "not (a() or not a())"):
        residents = ("a() ~ uniform", "b() ~ uniform", f"c() ~ if {condition} then [true: 1] else [false: 1]")
        assert model(fragment("", *residents)).ask("c()")[True] == 0


def test_a_likelihood_multiplies_and_an_intervention_sets(tmp_path):
    net = opened(tmp_path, [node("a", [], [0.9, 0.1]), node("b", "a", [[0.8, 0.2], [0.3, 0.7]])])
    before, weights = net.marginals(), {"s0": 0.4, "s1": 0.6}
    assert net.marginals({"a": weights})["a"]["s1"] == pytest.approx(0.06 / 0.42)
    assert net.marginals() == before
    forced = net.marginals(do={"b": weights})
    assert (dict(forced["b"]), forced["a"]) == (pytest.approx(weights), before["a"])
    assert (net.sample(20_000, do={"b": weights})["b"] == "s1").mean() == pytest.approx(0.6, abs=0.02)


def test_a_long_chain_needs_no_joint_table(tmp_path):
    move = 0.5 * np.eye(5) + 0.1
    chain = [node("v0", [], [0.2] * 5), *(node(f"v{i}", [f"v{i - 1}"], move) for i in range(1, 22))]
    net, ends = opened(tmp_path, chain, memory=1e-4, exact=True), {"v0": "s3", "v21": "s3"}
    assert set(net.most_probable(ends).values()) == {"s3"}
    power = np.linalg.matrix_power
    assert net.marginals(ends)["v5"]["s3"] == pytest.approx(
        power(move, 5)[3, 3] * power(move, 16)[3, 3] / power(move, 21)[3, 3]
    )
    with pytest.raises(reasoner.TooLargeError, match="joint table"):
        net.joint(net.variables)


def test_ten_thousand_rows_on_fifty_nodes(tmp_path):
    net = opened(tmp_path, random_nodes(np.random.default_rng(1), 50, 2))
    frame = net.sample(10_000, targets=net.variables[::3])
    result = net.marginals_batch(frame)
    for row in (0, 4999, 5008, 9999):
        assert_allclose(result["v1"][row], list(net.marginals(frame.iloc[row], "v1")["v1"].values()))


def entangled(rng, count, spread=6):
    roots = [node(f"v{i}", [], [0.7, 0.3]) for i in range(count)]
    pairs = [
        node(f"{a.name}{b.name}", [a.name, b.name], rng.dirichlet([spread, spread], (2, 2)))
        for a, b in combinations(roots, 2)
    ]
    return roots + pairs, {pair.name: f"s{rng.integers(2)}" for pair in pairs}


def test_conditioning_is_exact_in_less_memory(tmp_path):
    nodes, findings = entangled(np.random.default_rng(0), 14)
    roomy, tight = opened(tmp_path, nodes), opened(tmp_path, nodes, memory=3e-5, exact=True)
    for ours, theirs in zip(tight.marginals(findings).values(), roomy.marginals(findings).values(), strict=True):
        assert (ours.method, dict(ours)) == ("exact", pytest.approx(dict(theirs), rel=1e-10))
    assert tight.log_evidence(findings) == pytest.approx(roomy.log_evidence(findings))


def test_a_sampled_answer_is_seeded_labelled_and_within_its_error(tmp_path, monkeypatch):
    nodes, findings = entangled(np.random.default_rng(0), 16)
    nodes.append(node("apart", [], [0.25, 0.75]))
    roomy = opened(tmp_path, nodes)
    monkeypatch.setattr("reasoner.engine.inference.conditioned", lambda *_: None)
    net = opened(tmp_path, nodes, memory=1e-4)
    sampled, exact = net.marginals(findings), roomy.marginals(findings)
    scores = [
        (sampled[f"v{i}"]["s0"] - exact[f"v{i}"]["s0"]) / sampled[f"v{i}"].standard_error["s0"] for i in range(16)
    ]
    assert 0.4 < np.sqrt(np.mean(np.square(scores))) < 2
    assert [sampled[name].method for name in ("v0", "v0v1", "apart")] == ["sampled", "exact", "exact"]
    assert sampled == net.marginals(findings) != opened(tmp_path, nodes, memory=1e-4, seed=1).marginals(findings)
    logarithm, batch = net.log_evidence(findings), net.marginals_batch(pd.DataFrame([findings] * 2))
    assert abs(logarithm - roomy.log_evidence(findings)) < 4 * logarithm.standard_error < 0.1
    assert (batch.method, batch.standard_error["v0"][1, 0]) == ("sampled", sampled["v0"].standard_error["s0"])


@pytest.mark.parametrize("pull", [1.2, 10])
def test_sampling_does_not_settle_in_one_mode(tmp_path, pull):
    roots = [node(f"v{i}", [], [0.505, 0.495]) for i in range(40)]
    agree = np.array([[[pull, 1], [1, pull]], [[1, pull], [pull, 1]]]) / (1 + pull)
    pairs = [node(a.name + b.name, [a.name, b.name], agree) for a, b in combinations(roots, 2)]
    found = opened(tmp_path, roots + pairs).marginals({pair.name: "s0" for pair in pairs}, "v0")["v0"]
    weights = [math.comb(40, k) * (0.505 / 0.495) ** k * pull ** -(k * (40.0 - k)) for k in range(41)]
    assert found["s0"] == pytest.approx(np.average(range(41), weights=weights) / 40, abs=4 * found.standard_error["s0"])


def test_a_sample_that_is_worth_too_little_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("reasoner.engine.sampling.EFFORT", 1e7)
    nodes, findings = entangled(np.random.default_rng(0), 70, spread=1.5)
    with pytest.raises(reasoner.TooLargeError, match=r"Sampling cannot be trusted either: [\d,]+ samples were worth"):
        opened(tmp_path, nodes).marginals(findings)


def test_a_dense_relational_model_is_sampled_and_says_so(model):
    count, link = 40, "if a(?v) and a(?w) then [true: 0.52, false: rest] else [true: 0.5, false: rest]"
    kb = model(
        "".join(f":x{i} a :Boat ." for i in range(count)),
        fragment("?v a :Boat", "a(?v) ~ [true: 0.2, false: rest]"),
        fragment("?v a :Boat . ?w a :Boat", f"near(?v, ?w) ~ {link}"),
    )
    kb.observe({f"near(x{i}, x{j})": True for i, j in combinations(range(count), 2)})
    weights = [math.comb(count, k) * 0.25**k * 1.04 ** math.comb(k, 2) for k in range(count + 1)]
    posterior = kb.ask("a(x0)")
    assert posterior.method == "sampled"
    assert posterior[True] == pytest.approx(
        np.average(range(count + 1), weights=weights) / count, abs=4 * posterior.standard_error["true"]
    )
    with pytest.warns(reasoner.ReasonerWarning, match="sampled"):
        rows = kb.sparql("SELECT (mebn:standardError(:x0, :a, true) AS ?e) {}")
    assert (rows.method, rows[0]["e"]) == ("sampled", posterior.standard_error["true"])


def test_a_situation_specific_network(harbour):
    net = harbour.network("danger(uuv1)", findings={"alarm(uuv2)": True})
    assert sorted(net.parents("danger(uuv1)")) == ["hostile(c1)", "hostile(c2)", "hostile(c3)", "rough(bay)"]
    assert (net.findings["speed(c1)"], "danger(uuv2)" in net, len(net.to_networkx())) == ("fast", False, len(net))
    for name, posterior in net.marginals({"speed(c3)": 14.2}).items():
        assert dict(posterior) == pytest.approx(
            dict(harbour.ask(name, findings={"alarm(uuv2)": True, "speed(c3)": 14.2}))
        )
    table = net.joint(net.variables)
    best = net.most_probable()
    assert best.probability == pytest.approx(max(table.values())) == pytest.approx(table[tuple(best.values())])


@pytest.mark.parametrize("suffix", ["bif", "xmlbif", "net", "xdsl.gz", "dne"])
def test_an_exported_situation_gives_the_same_answers(endurance, tmp_path, suffix):
    net = endurance.network("mode(usv1, 6)", do={"working(imu1, 2)": False})
    net.save(tmp_path / f"out.{suffix}")
    again, expected = reasoner.read_network(tmp_path / f"out.{suffix}"), net.marginals()
    assert sorted(again.variables) == sorted(net.variables)
    for name, posterior in again.marginals(net.findings).items():
        assert dict(posterior) == pytest.approx(dict(expected[name]))


def test_cases_for_a_situation_come_from_a_table(harbour, write):
    cases = write("cases.csv", "speed(c3),hostile(c1),speed(c1)\n14.2,,fast\n,yes,\n")
    result = harbour.network().marginals_batch(cases, "danger(uuv1)")["danger(uuv1)"]
    for row, findings in zip(result, [{"speed(c3)": "fast"}, {"hostile(c1)": True}], strict=True):
        assert_allclose(row, list(harbour.ask("danger(uuv1)", findings=findings).values()))


def test_an_interval_is_a_state_of_the_exported_theory(tmp_path):
    opened(tmp_path, [node("age", [], [0.2, 0.3, 0.5], ["[0, 1.5)", " a", "a"])]).save(tmp_path / "age.ttl")
    kb = reasoner.load(tmp_path / "age.ttl")
    assert [kb.ask("age()", findings={"age()": state}).most_likely for state in ("[0, 1.5)", " a")] == [
        "[0, 1.5)",
        " a",
    ]


def test_none_is_unobserved_and_an_intervention_is_made_once(tmp_path):
    net = opened(tmp_path, [node("a", [], [0.3, 0.7], ["None", "Some"])])
    assert net.marginals({"a": None}) == net.marginals({"a": math.nan}) == net.marginals()
    with pytest.raises(reasoner.ContradictionError, match="set twice"):
        net.marginals(do=["a = None", "a = Some"])
