"""The script of `metis`'s child, whose arguments are its module path. It imports little, to start quickly."""

import os
import pickle
import sys
from threading import Timer

_IDLE_SECONDS = 3
"""It then leaves, so that a host keeps no process after a search. Not tuned."""

if __name__ == "__main__":
    sys.path[:] = sys.argv[1:]
    import pymetis

    answer = None
    while True:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        (leaving := Timer(_IDLE_SECONDS, os._exit, [0])).start()
        try:
            starts, neighbours, seed, imbalance = pickle.load(sys.stdin.buffer)
        finally:
            leaving.cancel()
        options = pymetis.Options(seed=seed, ufactor=imbalance)
        answer, _ = pymetis.nested_dissection(pymetis.CSRAdjacency(starts, neighbours), options=options)
