"""Flags from settings, and settings from flags."""

from argparse import ArgumentParser, Namespace, _ActionsContainer
from collections.abc import Callable
from dataclasses import fields
from typing import TypeVar

from orderopt.support.settings.inputs import InputSettings
from orderopt.support.settings.search import Settings

Kind = TypeVar("Kind", bound=InputSettings)
NewCommand = Callable[..., ArgumentParser]
"""Takes a command's name, its line in the list of commands, the arguments that it needs, a description and examples."""
Flags = _ActionsContainer
"""A parser, or one of its groups."""
ORDER_IN = (
    "a file as `search --out` writes it, such as one label a line, "
    "or a baseline: sequential, checkerboard, diagonal, cross or closed-form"
)


def whole_number(text: str) -> int:
    """Also in the form 1e6. argparse shows this function's name when it fails."""
    if "e" in text.lower() and float(text).is_integer():
        return int(float(text))
    return int(text)


def add_settings(flags: Flags, *names: str, required: bool = False, of: type = Settings) -> None:
    """The flags of the fields `names` of the settings class `of`."""
    known = {setting.name: setting for setting in fields(of)}
    for name in names:
        about, flag = known[name].metadata, f"--{name.replace('_', '-')}"
        text = f"{about['meaning']} ({'required' if required else 'default: ' + about['default']})"
        if about["kind"] is bool:
            flags.add_argument(flag, action="store_true", help=text)
        else:
            flags.add_argument(
                flag,
                type=whole_number if about["kind"] is int else about["kind"],
                default=known[name].default,
                metavar=about["metavar"],
                required=required,
                help=text,
            )


def add_graph_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("reading the graph")
    add_settings(group, "graph_format", "graph_header", "edge_columns", "repeats", "problem", "threshold", "broken")


def add_sample_reading(parser: ArgumentParser, *more: str) -> None:
    add_settings(parser.add_argument_group("reading the samples"), "header", "column_roles", "weights", *more)


def add_outputs(parser: ArgumentParser, out: str, drawn: str, suffix: str = "", unset: str = "default: none") -> Flags:
    group = parser.add_argument_group("output")
    group.add_argument("--out", metavar=f"FILE{suffix}", help=f"{out} ({unset})")
    group.add_argument("--plot", metavar="FILE", help=f"draw {drawn} as .png, .svg or .pdf (default: none)")
    group.add_argument("--json", action="store_true", help="print one JSON object, not the report (default: off)")
    return group


def settings_of(arguments: Namespace, kind: type[Kind]) -> Kind:
    known = {setting.name for setting in fields(kind)}
    return kind(**{name: value for name, value in vars(arguments).items() if name in known})
