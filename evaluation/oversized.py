"""How soon each reader refuses an oversized file, with 2 GB of address space. Writes oversized.csv."""

import gzip
import lzma
import os
import resource
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from evaluation.harness import Experiment, Row

ADDRESS_SPACE = 2_000_000 * 1024
BLOCK = 2**24
READERS = {
    "graph.txt": "score --graph",
    "graph.uai": "score --graph",
    "graph.graphml": "score --graph",
    "samples.csv": "learn --samples",
    "table.csv": "fit --json --samples",
    "network.json": "path --network",
    "order.txt": "score --graph grid:2 --order",
    "evidence.evid": "score --graph grid:2 --evidence",
    "model.npz": "sample --model",
    "batch.toml": "batch --out runs",
}
UNITS = {"line": b"1,", "blank": b"\n", "rows": b"1 2\n"}


def text_cases(folder: Path, readers: dict[str, str]) -> Iterator[tuple[str, Path]]:
    """Each expands to 3 GB, but for the archive's 1 GB. Both gzip and xz let streams be joined."""
    blocks = {kind: unit * (BLOCK // len(unit)) for kind, unit in UNITS.items()}
    contents = {f"{kind}-{{}}.gz": gzip.compress(block) * 180 for kind, block in blocks.items()}
    contents["rows-{}.xz"] = lzma.compress(blocks["rows"], preset=0) * 180
    # Each reader gets two of the four.
    for turn, (pattern, content) in enumerate(contents.items()):
        for name, command in list(readers.items())[turn % 2 :: 2]:
            (path := folder / pattern.format(name)).write_bytes(content)
            yield command, path
    path = folder / "rows.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("rows.txt", "w") as file:
        file.writelines([blocks["rows"]] * 64)
    yield readers["table.csv"], path
    for name, command in readers.items():
        if not name.endswith(".npz"):
            with (path := folder / f"line-{name}").open("wb") as file:
                file.truncate(180 * BLOCK)
            yield command, path


def wide_cases(folder: Path) -> Iterator[tuple[str, Path]]:
    (wide := folder / "wide.csv").write_text((",".join("1" * 500_000) + "\n") * 3)
    np.savez_compressed(array := folder / "array.npz", order=np.broadcast_to(np.int8(1), (2**21, 2**10)))
    pd.DataFrame(np.zeros((2_000_000, 100), np.int8)).rename(columns=str).to_parquet(frame := folder / "rows.parquet")
    yield from ((READERS[name], wide) for name in ("graph.txt", "samples.csv", "table.csv"))
    yield from ((READERS[name], array) for name in ("graph.txt", "samples.csv", "order.txt"))
    yield READERS["table.csv"], frame


def refusal(command: str, path: Path) -> Row:
    with subprocess.Popen(
        [sys.executable, "-m", "orderopt", *command.split(), path.name],
        cwd=path.parent,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=_confine,
    ) as child:
        message = child.stderr.read() if child.stderr else ""
        _, status, usage = os.wait4(child.pid, 0)
    return {
        "command": command,
        "file": path.name,
        "by_limit": os.waitstatus_to_exitcode(status) == 2 and "limit" in message,
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 1),
        "peak_mb": usage.ru_maxrss // 1024,
        "message": message.strip().rpartition(": ")[2][:70],
    }


def _confine() -> None:
    resource.setrlimit(resource.RLIMIT_AS, (ADDRESS_SPACE, ADDRESS_SPACE))
    resource.setrlimit(resource.RLIMIT_CPU, (20, 20))


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    with tempfile.TemporaryDirectory() as name:
        cases = text_cases(Path(name), READERS)
        chosen = [next(cases)] if experiment.quick else [*cases, *wide_cases(Path(name))]
        experiment.write("oversized", [refusal(*case) for case in chosen])


if __name__ == "__main__":
    main()
