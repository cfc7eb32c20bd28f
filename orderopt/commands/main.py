"""Runs a command, and turns bad input and Ctrl-C into exit statuses."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from orderopt.commands.no_effect import note_unused_input_flags
from orderopt.commands.parser import parse
from orderopt.commands.terminal import say, status_messages
from orderopt.support.errors import InputError
from orderopt.support.interrupts import termination_as_interrupt

BAD_INPUT = 2
INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        with termination_as_interrupt(), status_messages():
            arguments = parse(sys.argv[1:] if argv is None else argv)
            note_unused_input_flags(arguments)
            # Each command is a module with a `run`, imported only now since the libraries take a second to load.
            return int(import_module(f"orderopt.commands.{arguments.command.replace('-', '_')}").run(arguments))
    except InputError as error:
        say(f"error: {error}")
        return BAD_INPUT
    except KeyboardInterrupt:
        say("interrupted")
        return INTERRUPTED
    except BrokenPipeError:
        # The reader, such as `head`, has left. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return _BROKEN_PIPE
