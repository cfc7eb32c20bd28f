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

    answer: object = None
    while True:
        pickle.dump(answer, sys.stdout.buffer)
        sys.stdout.buffer.flush()
        (leaving := Timer(_IDLE_SECONDS, os._exit, [0])).start()
        try:
            job, starts, neighbours, options = pickle.load(sys.stdin.buffer)
        finally:
            leaving.cancel()
        graph, options = pymetis.CSRAdjacency(starts, neighbours), pymetis.Options(**options)
        if job == "bisect":
            _, answer = pymetis.part_graph(2, graph, options=options, recursive=True)
        else:
            answer, _ = pymetis.nested_dissection(graph, options=options)
