"""`orderopt fit` on a table of categories and gaps."""

import json

import numpy as np
import pandas as pd
import pytest

import orderopt
from orderopt.commands.main import main


def survey(path, seed, count, agreement=0.8):
    rng = np.random.default_rng(seed)
    pets = rng.integers(0, 3, count)
    homes = np.where(rng.random(count) < agreement, pets, rng.integers(0, 3, count))
    frame = pd.DataFrame(
        {"pet": np.array(["cat", "dog", "fish"])[pets], "home": np.array(["flat", "farm", "boat"])[homes]}
    )
    frame.loc[::9, "home"] = None
    frame.to_csv(path, index=False)
    return str(path)


def test_the_report_scores_what_is_there_and_the_check_passes(tmp_path, capsys):
    samples, out, plot = survey(tmp_path / "a.csv", 0, 600), tmp_path / "model.npz", tmp_path / "check.png"
    assert main(["fit", "--samples", samples, "--out", str(out), "--plot", str(plot), "--json"]) == 0
    summary = json.loads(capsys.readouterr().out)
    assert summary["nll_train"] == pytest.approx(-orderopt.read_model(out).log_prob(pd.read_csv(samples)).mean())
    assert summary["train_reads"] + summary["valid_reads"] == 600
    assert (summary["refitted"], summary["correlations"]["beyond_noise"]) == (True, 0)
    assert plot.stat().st_size


def test_the_check_names_the_values_that_differ(tmp_path, capsys):
    samples, valid = survey(tmp_path / "a.csv", 0, 600), survey(tmp_path / "b.csv", 1, 600, agreement=0)
    assert main(["fit", "--samples", samples, "--valid", valid, "--out", str(tmp_path / "model.npz")]) == 0
    assert "The worst is the covariance of pet=" in capsys.readouterr().out


@pytest.mark.parametrize("flags", [["--l1", "0.1"], ["--conditionals", "full"], ["--penalty", "1"]])
def test_flags_for_spins_are_refused(flags, tmp_path, capsys):
    assert main(["fit", "--samples", survey(tmp_path / "a.csv", 0, 30), "--json", *flags]) == 2
    error = capsys.readouterr().err
    assert flags[0] in error
    assert "'pet' has 3 values" in error
