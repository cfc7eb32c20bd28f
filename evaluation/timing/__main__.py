"""The CPU time and peak memory of each command and public function, on tiny, usual and tenfold inputs.

Writes timing.csv. A command's figures are those of its whole process. A function's leave out imports and compiling,
and its memory is what the call adds, which only Linux tells. `growth` is the large input's time over the usual one's.
"""

from collections.abc import Sequence

from evaluation.harness import Experiment, without
from evaluation.speed import run_command
from evaluation.timing.tasks import first_search, timings

_QUICK_JOBS = "help", "read_", "score_order"


def main(argv: Sequence[str] | None = None) -> None:
    experiment = Experiment(__doc__, argv)
    if experiment.quick:
        rows = experiment.run(timings, [{"names": "|".join(_QUICK_JOBS), "is_quick": True}], workers=1)
    else:
        run_command("compile")
        rows = experiment.run(timings, [{"names": "", "is_quick": False}], workers=1)
        rows += experiment.run(first_search, [{}], workers=1)
    experiment.write("timing", without(rows, "names", "is_quick"), digits=3)


if __name__ == "__main__":
    main()
