from argparse import Namespace

from tqdm import tqdm

from orderopt.commands.workloads import WORKLOADS, compile_kernels
from orderopt.support.cores import cores
from orderopt.support.errors import require
from orderopt.support.kernel_cache import cache_folders, writable_cache_folder


def run(arguments: Namespace) -> int:
    folder, tried = writable_cache_folder(), " or ".join(map(str, cache_folders()))
    require(folder, f"compiled code cannot be saved in {tried}; set NUMBA_CACHE_DIR to a writable folder")
    finished = compile_kernels(WORKLOADS, cores(arguments.jobs))
    for _ in tqdm(finished, "compiling", len(WORKLOADS), bar_format="{desc} {percentage:3.0f}% |{bar:40}| {elapsed}"):
        pass
    print(f"Every command is compiled, in {folder}")
    return 0
