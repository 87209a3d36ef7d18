"""Network files against pyAgrum and pgmpy, in both directions."""

import gzip
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from reasoner.exchange.formats import encode, read
from reasoner.model.errors import ReasonerWarning
from reasoner.model.plain import PlainNetwork, PlainNode

PGMPY = {"bif": "BIF", "xmlbif": "XMLBIF", "net": "NET", "xdsl": "XDSL"}


def network(names, states):
    """A child of four states, with parents of two and three."""
    random = np.random.default_rng(0)
    tables = [random.dirichlet([2] * shape[-1], shape[:-1]) for shape in [(2,), (3,), (2, 3, 4)]]
    return PlainNetwork("bay", tuple(map(PlainNode, names, states, [(), (), names[:2]], tables)))


SIMPLE = network(("Target", "Sea", "Echo"), [("no", "yes"), ("calm", "choppy", "rough"), ("e0", "e1", "e2", "e3")])
AWKWARD = network(
    ("anode", 'a node "東灣"; 5% /* data = 1', "danger(uuv1, 3)"),
    [("<5", ">=5"), ("[0, 1.5)", "a b", "東灣"), ("table", "7", "x&y", "default1")],
)


@pytest.fixture(scope="module")
def gum():
    return pytest.importorskip("pyagrum")


@pytest.fixture(scope="module")
def readwrite():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HUB_OFFLINE", "1")
        yield pytest.importorskip("pgmpy.readwrite")


@pytest.fixture(scope="module")
def bnlearn():
    package = find_spec("pgmpy") or pytest.skip("pgmpy holds the bnlearn networks")
    return Path(package.origin).parent / "utils" / "example_models"


def saved(folder, network, format):
    path = folder / f"ours.{format.replace('xmlbif', 'bifxml')}"
    path.write_bytes(encode(network, format))
    return path


def agrum_table(model, family):
    """A table with its axes in the order of `family`, the child last."""
    return model.cpt(family[-1]).reorganize(list(family[::-1])).toarray()


def assert_same(found, expected, tolerance):
    nodes = {node.name: node for node in found.nodes}
    assert len(nodes) == len(expected.nodes)
    for node in expected.nodes:
        other = nodes[node.name]
        assert (other.states, set(other.parents)) == (node.states, set(node.parents))
        table = other.table.transpose([*map(other.parents.index, node.parents), -1])
        assert table == pytest.approx(node.table, abs=tolerance)


def test_every_bnlearn_network_loads(bnlearn):
    sizes = {path.name.split(".")[0]: len(read(path).nodes) for path in bnlearn.glob("*.bif.gz")}
    assert len(sizes) == 24
    assert [sizes[name] for name in ("asia", "child", "water", "link", "munin")] == [8, 20, 32, 724, 1041]


@pytest.mark.parametrize("name", ["alarm", "insurance", "water", "hepar2"])
def test_bnlearn_cells_match_pyagrum(gum, bnlearn, tmp_path, name):
    path = tmp_path / f"{name}.bif"
    path.write_bytes(gzip.decompress((bnlearn / f"{name}.bif.gz").read_bytes()))
    model = gum.loadBN(str(path))
    for node in read(path).nodes:
        assert model.variable(node.name).labels() == node.states
        np.testing.assert_allclose(node.table, agrum_table(model, (*node.parents, node.name)), atol=1e-6)


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "xdsl", "uai"])
def test_pyagrum_reads_ours(gum, tmp_path, format):
    model = gum.loadBN(str(saved(tmp_path, AWKWARD, format)))
    family = sorted(model.names(), key=lambda name: model.variable(name).domainSize())
    table = agrum_table(model, family)
    if format in ("xdsl", "uai"):  # pyAgrum takes the first parent, not the last, to change fastest
        table = table.transpose(1, 0, 2).reshape(2, 3, 4)
    assert table == pytest.approx(AWKWARD.nodes[2].table, abs=1e-6)


@pytest.mark.parametrize("format", ["bif", "xmlbif", "net", "xdsl"])
def test_pyagrum_reads_our_one_state_node(gum, tmp_path, format):
    sonar = read(Path(__file__).parent / "networks" / "sonar.bif")
    model = gum.loadBN(str(saved(tmp_path, sonar, format)))
    assert model.cpt("Buoy").toarray()[0] == 1


@pytest.mark.parametrize("suffix", ["bif", "bifxml", "net"])
def test_we_read_pyagrum(gum, tmp_path, suffix):
    gum.saveBN(gum.loadBN(str(saved(tmp_path, SIMPLE, "bif"))), str(path := tmp_path / f"theirs.{suffix}"))
    assert_same(read(path), SIMPLE, 1e-5)


@pytest.mark.parametrize("suffix", ["xdsl", "uai"])
def test_we_read_pyagrum_in_its_own_order(gum, tmp_path, suffix):
    gum.saveBN(gum.loadBN(str(saved(tmp_path, SIMPLE, "bif"))), str(path := tmp_path / f"theirs.{suffix}"))
    with pytest.warns(ReasonerWarning, match="pyAgrum's order of parents"):
        [child] = [node for node in read(path).nodes if node.parents]
    assert child.table.transpose(1, 0, 2) == pytest.approx(SIMPLE.nodes[2].table, abs=1e-5)


def test_awkward_names_come_back_through_pyagrum(gum, tmp_path):
    """Without < and &, which pyAgrum does not escape."""
    ours = network(("a b", "東灣", "danger(uuv1, 3)"), [("5+", "x"), ("[0, 1.5)", "a b", "東灣"), tuple("1234")])
    gum.saveBN(gum.loadBN(str(saved(tmp_path, ours, "xmlbif"))), str(path := tmp_path / "theirs.bifxml"))
    assert_same(read(path), ours, 1e-5)


@pytest.mark.parametrize("format", PGMPY)
def test_pgmpy_reads_ours(readwrite, tmp_path, format):
    model = getattr(readwrite, f"{PGMPY[format]}Reader")(str(saved(tmp_path, AWKWARD, format))).get_model()
    [child] = [table for table in model.get_cpds() if len(table.variables) == 3]
    assert np.moveaxis(child.values, 0, -1).tolist() == AWKWARD.nodes[2].table.tolist()


def test_pgmpy_finds_the_numbers_in_our_uai(readwrite, tmp_path):
    """Its model puts them in the wrong cells, so only its parser is used."""
    rare = PlainNetwork("n", (*SIMPLE.nodes, PlainNode("Rare", ("a", "b"), (), np.array([1e-20, 1]))))
    tables = readwrite.UAIReader(str(saved(tmp_path, rare, "uai"))).tables
    assert [list(map(float, numbers)) for _, numbers in tables] == [node.table.ravel().tolist() for node in rare.nodes]


@pytest.mark.parametrize("format", PGMPY)
def test_we_read_pgmpy(readwrite, tmp_path, format):
    model = readwrite.BIFReader(str(saved(tmp_path, SIMPLE, "bif"))).get_model()
    getattr(readwrite, f"{PGMPY[format]}Writer")(model).write(str(path := tmp_path / f"theirs.{format}"))
    assert_same(read(path), SIMPLE, 1e-4)
