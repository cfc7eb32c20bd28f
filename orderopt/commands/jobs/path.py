"""One search for a contraction path, from a file and its options."""

from typing import NamedTuple

from orderopt.api.paths import ContractionPath, PathInterrupted, search_path
from orderopt.files.networks import read_network
from orderopt.support.progress import Progress
from orderopt.support.settings.paths import PathOptions


class Finished(NamedTuple):
    result: ContractionPath
    interrupted: bool = False


def run_path(file: str, options: PathOptions, progress: Progress | None = None) -> Finished:
    """After Ctrl-C in the search, it returns the best path so far."""
    network = read_network(file)
    try:
        return Finished(search_path(network.inputs, network.output, network.sizes, options, progress))
    except PathInterrupted as interruption:
        return Finished(interruption.result, interrupted=True)
