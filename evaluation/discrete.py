"""`orderopt derive` with no flags on models of the UAI 2014 competition, beside the official answers."""

import json
import lzma
import math
from collections.abc import Sequence
from csv import DictReader
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from evaluation.harness import Experiment, Row
from evaluation.speed import run_command


def competition(path: str, instance: str, log10_z: str, log10_largest_weight: str) -> Row:
    stem = Path(path) / f"{instance}.uai"
    with TemporaryDirectory() as folder:
        written = Path(folder) / "marginals.csv"
        flags = ["--graph", f"{stem}.xz", "--evidence", f"{stem}.evid", "--marginals", written, "--json"]
        finished = run_command("derive", *flags, may_refuse=True)
        row = {"cpu_seconds": round(finished.cost["cpu_seconds"], 1), "peak_mb": finished.cost["peak_mb"]}
        if refusal := finished.cost.get("refusal"):
            return {"rows": [row | {"refusal": refusal}]}
        (point,) = json.loads(finished.output)["points"]
        row |= {
            "exact": point["exact"],
            "our_log10_z": _like(log10_z, point["log_z"]),
            "our_log10_largest_weight": _like(log10_largest_weight, -point["lowest_energy"]),
            "lowest_proved": point["lowest_proved"],
        }
        if (official := Path(f"{stem}.MAR.xz")).exists():
            row["largest_marginal_miss"] = _largest_miss(written, official)
    return {"rows": [row]}


def _like(official: str, logarithm: float) -> str:
    """In base 10, to the official figure's digits."""
    return f"{logarithm / math.log(10):.{len(official.partition('.')[2]) or 4}f}"


def _largest_miss(written: Path, official: Path) -> float:
    """The official file has a title, the number of variables, and then each one's count of values and their shares."""
    with written.open() as file:
        ours = {(row["variable"], row["value"]): float(row["probability"]) for row in DictReader(file)}
    with lzma.open(official, "rt") as file:
        words = iter(file.read().split()[1:])
    misses = []
    for variable in range(int(next(words))):
        shares = islice(words, int(next(words)))
        misses += [abs(float(share) - ours[str(variable), str(value)]) for value, share in enumerate(shares)]
    return max(misses)


def _judged(row: Row) -> Row:
    """A table would round the figures, so it says whether all the official digits are matched."""
    judged = dict(row)
    for key in ("log10_z", "log10_largest_weight"):
        judged[key] = float(row[key]) if row[key] else None
        if (ours := judged.pop(f"our_{key}", None)) and row[key]:
            judged[f"{key}_matches"] = ours == row[key]
    return judged


def _write_tiny_competition(folder: Path) -> None:
    """One table of 2 × 3 entries, with its first variable observed."""
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tiny.uai.xz").write_bytes(lzma.compress(b"MARKOV\n2\n2 3\n1\n2 0 1\n6\n1 1 1 2 3 5\n"))
    (folder / "tiny.uai.evid").write_text("1 0 1\n")
    (folder / "tiny.uai.MAR.xz").write_bytes(lzma.compress(b"MAR\n2 2 0 1 3 0.2 0.3 0.5\n"))
    (folder / "answers.csv").write_text("instance,log10_z,log10_largest_weight\ntiny,1.000,0.699\n")


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    folder = experiment.options.cache / "tiny" if experiment.quick else experiment.data / "uai"
    if experiment.quick:
        _write_tiny_competition(folder)
    if not folder.is_dir():
        print(f"Skipping the competition's models, since there is no {folder}.")
        return
    with (folder / "answers.csv").open() as file:
        cases = [{"path": str(folder)} | row for row in DictReader(file)]
    # One at a time, since each may take 4 GB.
    experiment.write("discrete", [_judged(row) for row in experiment.run(competition, cases, workers=1)])


if __name__ == "__main__":
    main()
