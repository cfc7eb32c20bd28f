"""The parser of all commands. It imports nothing heavy, so that `--help` is quick."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import NoReturn

from orderopt import __version__
from orderopt.commands.flags import answers, batch, learning, orders, paths, sampling
from orderopt.support.errors import InputError


class _Parser(ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def build_parser() -> ArgumentParser:
    # Abbreviations would break when a later release adds a flag.
    about = "Find, prove and check variable orders for autoregressive Ising models."
    parser = _Parser(prog="orderopt", description=about, allow_abbrev=False)
    parser.add_argument("--version", action="version", version=f"orderopt {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        sentence = f"{purpose[0].upper()}{purpose[1:]}."
        return commands.add_parser(name, help=purpose, description=sentence, allow_abbrev=False)

    for group in orders, paths, learning, sampling, answers, batch:
        group.add_commands(command)
    return parser


def parse(words: Sequence[str]) -> Namespace:
    """The arguments, with the flags that were typed, and not left at their defaults, in `typed_flags`."""
    typed_flags = frozenset(word.partition("=")[0] for word in words if word.startswith("--"))
    return build_parser().parse_args(words, Namespace(typed_flags=typed_flags))
