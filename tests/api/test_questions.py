"""Joint tables, all posteriors, likeliest values, soft evidence and `do`, against enumeration and pyAgrum."""

import gzip
from functools import reduce
from itertools import product
from operator import mul

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import orderopt
from orderopt import InputError
from orderopt.exact.gaps import filling, sums
from tests.exact.gaps.networks import KINDS, enumerated

pytestmark = pytest.mark.filterwarnings("ignore:.*probability 0", "error::RuntimeWarning")
BIF = """network lawn {}
variable season { type discrete [3] {dry, mild, wet}; }
variable hose { type discrete [2] {off, on}; }
variable grass { type discrete [2] {brown, green}; }
probability (season) { table 0.5, 0.3, 0.2; }
probability (hose | season) { (dry) 0.2, 0.8; (mild) 0.6, 0.4; (wet) 1, 0; }
probability (grass | season, hose) {
  (dry, off) 0.9, 0.1; (mild, off) 0.5, 0.5; (wet, off) 0.1, 0.9;
  (dry, on) 0.3, 0.7; (mild, on) 0.2, 0.8; (wet, on) 0.6, 0.4;
}
"""


def random_case(values, rng):
    """Each variable is left out, or has a value, a set or likelihoods."""
    case = {}
    for label, own in values.items():
        some = [own[place] for place in rng.permutation(len(own))[: rng.integers(1, len(own) + 1)]]
        kinds = [some[0], set(some), {value: 3 * rng.random() for value in some}]
        if (kind := rng.integers(6)) < 3:
            case[label] = kinds[kind]
    return case


def weights_of(states, shares, case):
    for label, cell in case.items():
        cell = cell if isinstance(cell, dict) else dict.fromkeys(cell if isinstance(cell, set) else [cell], 1)
        shares = shares * np.array([cell.get(value, 0) for value in states[label]])
    return shares


def joint(states, weights, columns, labels):
    sums = [weights[(states[labels].to_numpy(object) == np.array(cell, object)).all(axis=1)].sum() for cell in columns]
    return np.divide(sums, weights.sum() or np.nan)


def posteriors(states, weights, columns):
    return np.array([joint(states, weights, [(value,)], [label])[0] for label, value in columns])


def check_answers(model, states, shares, cases, pair):
    every, both = model.probabilities(cases), model.probabilities(cases, pair)
    chances, whole, some = np.exp(model.log_prob(cases)), model.likeliest(cases), model.likeliest(cases, pair)
    assert both.columns.tolist() == list(product(*map(model.values.get, pair)))
    for row, case in enumerate(cases):
        weights = weights_of(states, shares, case)
        rest = {label: cell for label, cell in case.items() if label not in pair or isinstance(cell, set | dict)}
        assert chances[row] == pytest.approx(weights.sum(), rel=1e-9, abs=0)
        assert every.to_numpy()[row] == pytest.approx(posteriors(states, weights, every.columns), nan_ok=True)
        expected = joint(states, weights_of(states, shares, rest), both.columns, pair)
        assert both.to_numpy()[row] == pytest.approx(expected, nan_ok=True)
        if not weights.any():
            with pytest.raises(InputError, match="probability 0"):
                model.sample(1, given=case)
            continue
        assert weights_of(states, weights, whole[row]).sum() == pytest.approx(weights.max())
        best = joint(states, weights, [[some[row][label] for label in pair]], pair)
        assert best == pytest.approx(joint(states, weights, both.columns, pair).max())
        drawn = model.sample_frame(3000, row, case)
        assert posteriors(drawn, np.ones(3000), every.columns) == pytest.approx(every.to_numpy()[row], abs=0.04)


@pytest.mark.parametrize("is_shared", [False, True])
@pytest.mark.parametrize(("kind", "seed"), list(product(KINDS, range(3))))
def test_questions_agree_with_enumeration(kind, seed, is_shared, monkeypatch):
    monkeypatch.setattr(sums, "_gains_by_sharing", lambda *_: is_shared)
    if is_shared and kind.__name__ == "derived_tables":
        monkeypatch.setattr(sums, "MAX_ENTRIES", 0)
    rng = np.random.default_rng(seed)
    model = kind(rng, 5)
    check_answers(model, *enumerated(model), [random_case(model.values, rng) for _ in range(10)], ["v3", "v0"])


def glass(rng):
    graph = nx.complete_graph([f"v{node}" for node in range(6)])
    nx.set_edge_attributes(graph, {edge: rng.normal() for edge in graph.edges}, "coupling")
    return graph


def ring_of_tables(rng):
    return orderopt.factor_graph([([f"v{at}", f"v{(at + 1) % 4}"], rng.random((3, 3))) for at in range(4)])


@pytest.mark.parametrize(("source", "seed"), list(product([glass, ring_of_tables], range(3))))
def test_derive_weighs_by_likelihoods_that_beta_does_not_sharpen(source, seed):
    rng = np.random.default_rng(seed)
    prior = orderopt.derive(graph := source(rng), beta=0.5)
    states, shares = enumerated(prior)
    case = random_case(prior.values, rng)
    model, weights = orderopt.derive(graph, beta=0.5, given=case), weights_of(states, shares, case)
    assert model.report.log_z - prior.report.log_z == pytest.approx(np.log(weights.sum()))
    assert np.exp(model.log_prob(states)) == pytest.approx(weights / weights.sum())


def test_a_model_that_is_not_exact_answers_for_the_true_distribution():
    graph = glass(np.random.default_rng(0))
    exact, rough = orderopt.derive(graph), orderopt.derive(graph, max_terms=1)
    assert not rough.report.exact
    cases = [{"v1": 1}, {"v2": -1, "v3": 1}]
    for label in None, ["v0", "v4"]:
        assert rough.probabilities(cases, label).to_numpy() == pytest.approx(exact.probabilities(cases, label))
    assert rough.likeliest(cases) == exact.likeliest(cases)
    soft = {"v1": {1: 0.9, -1: 0.1}, "v5": {1}}
    expected = exact.probabilities(soft).xs(1, axis=1, level="value").to_numpy()[0]
    assert (rough.sample(4000, 0, soft) == 1).mean(axis=0) == pytest.approx(expected, abs=0.04)
    with pytest.raises(InputError, match="not exact"):
        rough.probabilities(soft)


def test_a_shared_plan_tells_a_faint_row_from_an_impossible_one(monkeypatch):
    monkeypatch.setattr(sums, "_gains_by_sharing", lambda *_: True)
    rare = [[1, 1e-200, 0], [1, 3e-200, 0]]
    model = orderopt.derive(orderopt.factor_graph([(["a", "b"], rare), (["a", "c"], rare), (["a", "d"], np.eye(2))]))
    cases = [{"b": 1, "c": 1}, {"a": 0, "d": 1}, {}]
    assert model.probabilities(cases)["d"][1].tolist() == pytest.approx([0.9, np.nan, 0.5], nan_ok=True)
    assert model.log_prob(cases) == pytest.approx([np.log(5) - 400 * np.log(10), -np.inf, 0])


def test_do_cuts_a_variable_from_its_parents(write, tmp_path):
    path = write("lawn.bif", BIF)
    chances = np.array([0.5 * 0.7, 0.3 * 0.8, 0.2 * 0.4])
    model = orderopt.derive(path, do={"hose": "on"}, given={"grass": "green"})
    assert np.exp(model.report.log_z) == pytest.approx(chances.sum())
    assert list(model.marginals()["season"].values()) == pytest.approx(chances / chances.sum())
    orderopt.write_model(orderopt.derive(path, given={"grass": "green"}, do={"hose": "off"}), tmp_path / "lawn.npz")
    saved = orderopt.read_model(tmp_path / "lawn.npz")
    assert saved.probabilities({}, "season", do={"hose": "on"}).to_numpy()[0] == pytest.approx(chances / chances.sum())
    assert saved.likeliest({}, do={"hose": "on"}) == model.report.lowest_state
    assert (saved.sample(50, 0, do={"hose": "on"}) == model.sample(50, 0)).all()
    assert "Set: hose=off.\nGiven: grass=green.\nThe probability of the evidence is 0.38" in str(saved)


def test_do_knows_the_direction_of_uai_and_pgmpy(write):
    text = "2  2 2  2  1 1  2 1 0  2 0.3 0.7  4 0.9 0.1 0.2 0.8"
    marginals = orderopt.derive(write("a.uai", f"BAYES {text}"), do={0: 1}).marginals()
    assert marginals[1] == pytest.approx({0: 0.3, 1: 0.7})
    with pytest.raises(InputError, match="no causal direction"):
        orderopt.derive(write("b.uai", f"MARKOV {text}"), do={0: 1})
    network = pytest.importorskip("pgmpy.readwrite").BIFReader(string=BIF.replace("; (", ";\n(")).get_model()
    marginals = orderopt.derive(network, do={"hose": "on"}).marginals()
    assert marginals["grass"]["green"] == pytest.approx(0.67)


@pytest.mark.filterwarnings("error")
def test_the_likeliest_state_of_a_wide_row_ignores_the_likelihoods_of_other_rows(write, monkeypatch):
    model = orderopt.derive(write("lawn.bif", BIF))
    cases = [{"grass": {"brown": 1, "green": 0.1}}, {"hose": {"off": 0.9, "on": 0.1}}, {}]
    expected = model.likeliest(cases)
    monkeypatch.setattr(sums, "MAX_ENTRIES", 0)
    monkeypatch.setattr(filling, "_MOST_CANDIDATES", 0)
    assert model.likeliest(cases) == expected


def test_a_tuple_is_one_label_and_likeliest_adds_columns():
    model = orderopt.derive(orderopt.factor_graph([([(0, 1), 0, 1], np.arange(1, 9).reshape(2, 2, 2))]))
    assert model.probabilities({}, (0, 1)).to_numpy()[0] == pytest.approx([10 / 36, 26 / 36])
    assert model.probabilities({}, [0, 1]).shape == (1, 4)
    filled = model.likeliest(pd.DataFrame({1: [0, None]}, index=["x", "y"]), [(0, 1)])
    assert (filled.columns.tolist(), filled.index.tolist()) == ([1, (0, 1)], ["x", "y"])
    assert filled.iloc[:, 1].tolist() == [1, 1]
    assert filled[1].isna().tolist() == [False, True]


@pytest.mark.parametrize(
    ("ask", "message"),
    [
        (lambda model: model.probabilities({}, ("v0", "v1")), "give several as a list"),
        (lambda model: model.probabilities({}, []), "a list of labels"),
        (lambda model: model.probabilities({}, ["v0", "v0"]), "repeats"),
        (lambda model: model.probabilities({}, list(model.labels)), "joint table"),
        (lambda model: model.likeliest({}, ["w"]), "unknown"),
        (lambda model: model.likeliest({"v0": 7}), "no value"),
        (lambda model: model.sample(1, given={"v0": set()}), "allows none"),
        (lambda model: model.sample(1, given={"v0": {0: -1}}), "0 or more"),
        (lambda model: model.sample(1, given={"v0": {0: np.nan}}), "finite"),
        (lambda model: model.sample(1, given={"v0": {0: 1, "0": 2}}), "twice"),
        (lambda model: model.log_prob({"v0": {0, 7}}), "no value"),
        (lambda model: model.sample(1, do={"v0": 0}), "no causal direction"),
    ],
)
def test_bad_questions_are_refused(ask, message):
    with pytest.raises(InputError, match=message):
        ask(orderopt.derive(orderopt.factor_graph([([f"v{node}"], [1, 2]) for node in range(70)])))


def test_the_commands_ask_the_same(cli, write, tmp_path):
    path, saved = write("lawn.bif", BIF.replace("mild", '"(0,5]:x"')), tmp_path / "lawn.npz"
    evidence = ["--among", "season=(0,5]:x,season=wet", "--likelihood", "grass=brown:0.1,grass=green:0.5"]
    report = cli("derive", "--graph", path, *evidence, "--do", "hose=on").out
    assert "evidence is 0.1780" in report
    assert "heat capacity" not in report
    cli("derive", "--graph", path, "--out", saved)
    lines = cli("probabilities", "--model", saved, *evidence, "--do", "hose=on", "--label", "hose,grass").out.split(
        "\n"
    )
    assert lines[0].split(",")[-1] == "hose=on & grass=green"
    assert float(lines[1].split(",")[-1]) == pytest.approx(0.16 / 0.178)
    assert "dry" not in cli("sample", "--model", saved, *evidence, "--do", "hose=on", "--count", 50).out
    rows = write("rows.csv", "hose\non\noff\n")
    assert cli("probabilities", "--model", saved, "--samples", rows).out.startswith("grass=brown,grass=green,hose=off")
    filled = cli("impute", "--model", saved, "--samples", rows, "--likeliest", "season").out
    assert filled.split() == ["hose,season", "on,dry", "off,wet"]


def greatest_weight(gum, network, evidence, sampling_order):
    """By pyAgrum's tables, since its own `mpe` fails on these networks with "Empty tensor"."""
    tables = [network.cpt(node) for node in network.nodes()]
    for label, cell in evidence.items():
        weights = cell if isinstance(cell, list) else np.eye(network[label].domainSize())[cell].tolist()
        tables.append(gum.Tensor().add(network[label]).fillWith(weights))
    weight = 1.0
    for label in np.array(sorted(network.names()))[sampling_order[::-1]].tolist():
        bag = reduce(mul, [table for table in tables if label in table.names])
        tables = [table for table in tables if label not in table.names]
        if bag.nbrDim() > 1:
            tables.append(bag.maxOut([label]))
        else:
            weight *= bag.max()
    return weight


@pytest.mark.parametrize("name", ["asia", "alarm", "insurance", "hailfinder"])
def test_networks_agree_with_pyagrum(name, shared, tmp_path):
    gum = pytest.importorskip("pyagrum")
    (path := tmp_path / "network.bif").write_bytes(
        gzip.decompress((shared / "networks" / f"{name}.bif.gz").read_bytes())
    )
    model, rng = orderopt.derive(path), np.random.default_rng(0)
    network = gum.loadBN(str(path))
    for row in model.sample_frame(3, seed=0).to_dict("records"):
        first, second, soft, *seen = rng.permutation(model.labels)[:6].tolist()
        weights, case = rng.random(len(model.values[soft])).tolist(), {label: row[label] for label in seen}
        evidence = {label: model.values[label].index(row[label]) for label in seen} | {soft: weights}
        peer = gum.LazyPropagation(network)
        peer.addJointTarget({first, second})
        peer.addAllTargets()
        peer.setEvidence(evidence)
        case[soft] = dict(zip(model.values[soft], weights, strict=True))
        expected = np.concatenate([peer.posterior(label).toarray() for label in model.labels])
        assert model.probabilities(case).to_numpy()[0] == pytest.approx(expected, abs=1e-6)
        table = peer.jointPosterior({first, second}).reorganize([second, first]).toarray()
        assert model.probabilities(case, [first, second]).to_numpy()[0] == pytest.approx(table.ravel(), abs=1e-6)
        assert np.exp(model.log_prob(case)) == pytest.approx(peer.evidenceProbability(), rel=1e-5)
        best = model.likeliest(case)
        found = np.exp(model.log_prob(best)) * case[soft][best[soft]]
        assert found == pytest.approx(greatest_weight(gum, network, evidence, model.order), rel=1e-5)
