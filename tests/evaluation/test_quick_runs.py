import csv
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import pytest

from orderopt.commands.batches.plan import read_plan

LACKS_PEERS = not (find_spec("pgmpy") and find_spec("pyagrum"))


@pytest.mark.parametrize(
    ("module", "table"),
    [
        ("evaluation.paper.__main__", "claims"),
        ("evaluation.peers", "peers_summary"),
        ("evaluation.paths.__main__", "paths"),
        ("evaluation.paths.einsum", "paths_einsum"),
        ("evaluation.paths.sliced", "paths_sliced"),
        ("evaluation.paths.race", "paths_race"),
        ("evaluation.tables.__main__", "table_sizes"),
        ("evaluation.proofs", "proofs_named"),
        ("evaluation.race", "race_summary"),
        ("evaluation.ablation", "ablation"),
        ("evaluation.fit_objective", "fit_summary"),
        ("evaluation.l1_weight", "l1_weight"),
        ("evaluation.default_order", "default_order"),
        ("evaluation.cholesky", "cholesky"),
        ("evaluation.oversized", "oversized"),
        ("evaluation.speed", "speed"),
        ("evaluation.timing.__main__", "timing"),
        ("evaluation.derive.__main__", "derive"),
        ("evaluation.energies.__main__", "energies"),
        ("evaluation.records.__main__", "records"),
        ("evaluation.records.mixed", "mixed"),
        ("evaluation.discrete.__main__", "discrete_generated"),
        ("evaluation.gaps.__main__", "gap_estimates"),
        ("evaluation.lowest.__main__", "lowest"),
        ("evaluation.density.__main__", "density_lattices"),
        ("searches.tune", "tuning"),
        pytest.param("evaluation.questions", "questions", marks=pytest.mark.skipif(LACKS_PEERS, reason="no peers")),
    ],
)
def test_quick_mode_writes_its_table(tmp_path, module, table):
    import_module(module).main(["--quick", *(f"--{flag}={tmp_path / flag}" for flag in ("out", "cache", "data"))])
    with (tmp_path / "out" / f"{table}.csv").open() as file:
        assert list(csv.DictReader(file))


@pytest.mark.parametrize("path", sorted(Path(__file__).parents[2].glob("searches/*.toml")), ids=lambda path: path.name)
def test_campaigns_are_valid(path):
    assert len(read_plan(path)) > 10
