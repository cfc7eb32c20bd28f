"""Runs a command, and turns bad input, a failing machine and Ctrl-C into a line and an exit status."""

import os
import sys
from collections.abc import Sequence
from contextlib import nullcontext, suppress
from importlib import import_module

from orderopt.commands.no_effect import note_unused_input_flags
from orderopt.commands.parser import parse
from orderopt.commands.start_up import compilation_shown, rare_garbage_collection
from orderopt.commands.terminal import say, status_messages
from orderopt.support.errors import InputError
from orderopt.support.interrupts import termination_as_interrupt

# As argparse does, and as a shell reports SIGINT and SIGPIPE.
BAD_INPUT = 2
INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except InputError as error:
        say(f"error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except MemoryError:
        say("error: out of memory")
        return BAD_INPUT
    except BrokenPipeError:
        say("stopped: standard output was closed before all was written")
        return _BROKEN_PIPE
    except OSError as error:
        # Users' files report their own errors, so one with no file name is nearly always standard output's.
        say(f"error: {error.filename or 'cannot write the output'}: {error.strerror or error}")
        return BAD_INPUT
    finally:
        _drop_unwritable_output()


def _run(words: Sequence[str]) -> int:
    with termination_as_interrupt(), status_messages(), rare_garbage_collection():
        arguments = parse(words)
        note_unused_input_flags(arguments)
        from orderopt.commands.named_files import protecting_files

        # Each command is a module with a `run`, imported only now since the libraries take a second to load.
        command = import_module(f"orderopt.commands.{arguments.command.replace('-', '_')}")
        with protecting_files([arguments]), nullcontext() if arguments.command == "compile" else compilation_shown():
            status = command.run(arguments)
        print(end="", flush=True)
        return int(status)


def _drop_unwritable_output() -> None:
    """Python would try again at exit, complain, and change the status."""
    for stream in filter(None, (sys.stdout, sys.stderr)):
        try:
            stream.flush()
        except OSError:
            with suppress(OSError):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
