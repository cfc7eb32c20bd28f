"""The parser of all commands. It imports nothing heavy, so that `--help` is quick."""

from argparse import SUPPRESS, ArgumentParser, HelpFormatter, Namespace
from collections.abc import Sequence
from textwrap import fill
from typing import Any, NoReturn

from orderopt import __version__
from orderopt.commands.flags import answers, batch, learning, orders, paths, sampling
from orderopt.support.errors import InputError

_ABOUT = """orderopt finds a good order in which to sample, or sum over, the variables of a model, and puts it to work.

{tasks}

To begin, try:
  orderopt search --graph dwave

`orderopt COMMAND --help` explains a command, with examples and every flag."""
_TASKS = {
    "Order the variables of a graph": orders,
    "Solve or sample an Ising model, a QUBO or a Bayesian network": sampling,
    "Learn a model from a table or from samples of spins": learning,
    "Use a model that `derive` or `fit` has saved": answers,
    "Contract a tensor network": paths,
    "Run many jobs": batch,
}


class _Formatter(HelpFormatter):
    """Keeps the lines of a description apart, never folds an indented one, and never breaks a flag at its hyphens."""

    def _split_lines(self, text: str, width: int) -> list[str]:
        return fill(text, width, break_on_hyphens=False, break_long_words=False).split("\n")

    def _fill_text(self, text: str, width: int, indent: str) -> str:
        lines = (line if line[:1] == " " else "\n".join(self._split_lines(line, width)) for line in text.split("\n"))
        return "\n".join(lines)


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Abbreviations would break when a later release adds a flag.
        super().__init__(**options, formatter_class=_Formatter, allow_abbrev=False, add_help=False)
        self.add_argument("-h", "--help", action="help", help=SUPPRESS)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def build_parser() -> ArgumentParser:
    parser = _Parser(prog="orderopt", usage="%(prog)s COMMAND [options]\n       %(prog)s --version")
    parser.add_argument("--version", action="version", version=f"orderopt {__version__}", help=SUPPRESS)
    commands = parser.add_subparsers(prog="orderopt", dest="command", required=True, metavar="COMMAND", help=SUPPRESS)
    listing: list[str] = []

    def command(name: str, purpose: str, usage: str, about: str, *examples: str) -> ArgumentParser:
        listing.append(fill(purpose, 79, initial_indent=f"  {name:15}", subsequent_indent=" " * 17))
        shown = "".join(f"\n  orderopt {name} {example}" for example in examples)
        description = f"{about}\n\nexample{'s' * (len(examples) > 1)}:{shown}"
        return commands.add_parser(name, usage=f"%(prog)s {usage}".rstrip() + " [options]", description=description)

    for task, group in _TASKS.items():
        listing.append(f"\n{task}:")
        group.add_commands(command)
    parser.description = _ABOUT.format(tasks="\n".join(listing).lstrip())
    return parser


def parse(words: Sequence[str]) -> Namespace:
    """The arguments, with the flags that were typed, and not left at their defaults, in `typed_flags`."""
    typed_flags = frozenset(word.partition("=")[0] for word in words if word.startswith("--"))
    return build_parser().parse_args(words, Namespace(typed_flags=typed_flags))
