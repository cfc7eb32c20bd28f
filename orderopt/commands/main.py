"""Runs a command, and turns bad input and Ctrl-C into exit statuses."""

import os
import sys
from collections.abc import Sequence
from importlib import import_module

from orderopt.commands.parser import build_parser
from orderopt.commands.terminal import say, status_messages
from orderopt.support.errors import InputError

BAD_INPUT = 2
INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(argv: Sequence[str] | None = None) -> int:
    try:
        arguments = build_parser().parse_args(argv)
        with status_messages():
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
