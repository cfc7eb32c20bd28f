"""Flags from settings, and settings from flags."""

from argparse import ArgumentParser, Namespace
from collections.abc import Callable
from dataclasses import fields
from typing import TypeVar

from orderopt.support.settings.inputs import InputSettings
from orderopt.support.settings.search import Settings

Kind = TypeVar("Kind", bound=InputSettings)
NewCommand = Callable[[str, str], ArgumentParser]
"""Takes a command's name and purpose."""
GRAPH_READING = ("graph_format", "graph_header", "edge_columns", "repeats", "threshold", "broken")
SAMPLE_READING = ("header", "first_column", "column_roles")
_ORDER_OUT = "write the order as .json, .txt or .csv (a label a line), .npz or .td (default: none)"
ORDER_IN = "sequential, checkerboard, diagonal, cross, closed-form, or a JSON, list, .npz or .td file"


def whole_number(text: str) -> int:
    """Also in the form 1e6. argparse shows this function's name when it fails."""
    if "e" in text.lower() and float(text).is_integer():
        return int(float(text))
    return int(text)


def add_settings(parser: ArgumentParser, *names: str, required: bool = False, of: type = Settings) -> None:
    """The flags of the fields `names` of the settings class `of`, or of all its fields."""
    known = {setting.name: setting for setting in fields(of)}
    for name in names or known:
        about, flag = known[name].metadata, f"--{name.replace('_', '-')}"
        text = f"{about['meaning']} ({'required' if required else 'default: ' + about['default']})"
        if about["kind"] is bool:
            parser.add_argument(flag, action="store_true", help=text)
        else:
            kind, default = whole_number if about["kind"] is int else about["kind"], known[name].default
            parser.add_argument(
                flag,
                type=kind,
                default=default,
                metavar=about["metavar"],
                required=required,
                help=text,
            )


def add_outputs(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", metavar="FILE", help="draw the order as .png, .svg or .pdf (default: none)")
    parser.add_argument("--out", metavar="FILE", help=_ORDER_OUT)
    parser.add_argument("--json", action="store_true", help="print one JSON object, not the report (default: off)")


def settings_of(arguments: Namespace, kind: type[Kind]) -> Kind:
    known = {setting.name for setting in fields(kind)}
    return kind(**{name: value for name, value in vars(arguments).items() if name in known})
