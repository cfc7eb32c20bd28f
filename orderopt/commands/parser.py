"""Every command's flags. It imports nothing heavy, so that `--help` is quick."""

from argparse import ArgumentParser, Namespace
from dataclasses import fields
from typing import Any, NoReturn

from orderopt import __version__
from orderopt.errors import InputError
from orderopt.settings import DEFAULT_COUNT, Settings

_SETTINGS = {setting.name: setting for setting in fields(Settings)}
_GRAPH_READING = ("graph_format", "graph_header", "threshold", "broken")
_SAMPLE_READING = ("header", "first_column")
_ORDER_OUT = "write the order as .json, .txt or .csv (a label a line), .npz or .td (default: none)"
_ORDER_IN = "sequential, checkerboard, diagonal, cross, closed-form, or a JSON, list, .npz or .td file"


class _Parser(ArgumentParser):
    def __init__(self, **options: Any) -> None:
        # Abbreviations would break when a later release adds a flag.
        super().__init__(allow_abbrev=False, **options)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def whole_number(text: str) -> int:
    """Also in the form 1e6. argparse shows this function's name when it fails."""
    if "e" in text.lower() and float(text).is_integer():
        return int(float(text))
    return int(text)


def _add_settings(parser: ArgumentParser, *names: str, required: bool = False) -> None:
    for name in names:
        about, flag = _SETTINGS[name].metadata, f"--{name.replace('_', '-')}"
        text = f"{about['meaning']} ({'required' if required else 'default: ' + about['default']})"
        if about["kind"] is bool:
            parser.add_argument(flag, action="store_true", help=text)
        else:
            kind, default = whole_number if about["kind"] is int else about["kind"], _SETTINGS[name].default
            parser.add_argument(
                flag,
                type=kind,
                default=default,
                metavar=about["metavar"],
                required=required,
                help=text,
            )


def _add_outputs(parser: ArgumentParser) -> None:
    parser.add_argument("--plot", metavar="FILE", help="draw the order as .png, .svg or .pdf (default: none)")
    parser.add_argument("--out", metavar="FILE", help=_ORDER_OUT)
    parser.add_argument("--json", action="store_true", help="print one JSON object, not the report (default: off)")


def settings_of(arguments: Namespace) -> Settings:
    return Settings(**{name: value for name, value in vars(arguments).items() if name in _SETTINGS})


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="orderopt", description="Find, prove and check variable orders for autoregressive Ising models."
    )
    parser.add_argument("--version", action="version", version=f"orderopt {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def command(name: str, purpose: str) -> ArgumentParser:
        return commands.add_parser(name, help=purpose, description=f"{purpose[0].upper()}{purpose[1:]}.")

    search = command("search", "find a sampling order for a graph or for samples")
    _add_settings(search, *_SETTINGS)
    _add_outputs(search)

    score = command("score", "report (d, K) and the term count of an order")
    _add_settings(score, "graph", required=True)
    score.add_argument("--order", default="sequential", metavar="NAME|FILE", help=f"{_ORDER_IN} (default: sequential)")
    _add_settings(score, "model_order", *_GRAPH_READING)
    _add_outputs(score)

    learn = command("learn", "learn an Ising model from samples by RISE")
    _add_settings(learn, "samples", required=True)
    _add_settings(learn, "penalty", "threshold", *_SAMPLE_READING)
    learn.add_argument("--penalise-fields", action="store_true", help="penalise the fields too (default: off)")
    learn.add_argument(
        "--out", metavar="FILE.csv", help="write the couplings, with fields on the diagonal (default: none)"
    )

    fit = command("fit", "fit an autoregressive model to samples by GRISE")
    _add_settings(fit, "samples", required=True)
    fit.add_argument("--out", required=True, metavar="FILE.npz", help="the model file to write (required)")
    fit.add_argument("--order", metavar="NAME|FILE", help=f"{_ORDER_IN} (default: search for one)")
    _add_settings(fit, "graph", "model_order", "l1", "penalty", *_GRAPH_READING, *_SAMPLE_READING)

    sample = command("sample", "draw samples from a fitted model")
    sample.add_argument("--model", required=True, metavar="FILE.npz", help="a model from `orderopt fit` (required)")
    sample.add_argument(
        "--count",
        type=whole_number,
        default=DEFAULT_COUNT,
        metavar="N",
        help=f"samples to draw (default: {DEFAULT_COUNT})",
    )
    _add_settings(sample, "seed")
    sample.add_argument("--given", metavar="A=1,B=-1", help="fix the leading variables of the order (default: none)")
    sample.add_argument(
        "--out", metavar="FILE", help=".npy or .csv, one row a sample (default: CSV on standard output)"
    )

    log_prob = command("log-prob", "give the log-probability of each row under a fitted model")
    log_prob.add_argument("--model", required=True, metavar="FILE.npz", help="a model from `orderopt fit` (required)")
    _add_settings(log_prob, "samples", required=True)
    _add_settings(log_prob, *_SAMPLE_READING)
    log_prob.add_argument("--out", metavar="FILE", help=".npy or .csv, one value a row (default: standard output)")

    batch = command("batch", "run many searches from a TOML file, and resume where the last run stopped")
    batch.add_argument("file", metavar="FILE.toml", help="a [defaults] table and [[job]] tables of search flags")
    batch.add_argument("--out", required=True, metavar="DIR", help="the folder for results and summary.csv (required)")
    batch.add_argument(
        "--jobs",
        dest="workers",
        type=int,
        default=-1,
        metavar="N",
        help="workers, or -1 for one a core (default: -1)",
    )
    batch.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on this Dask scheduler's workers (default: this machine)"
    )
    return parser
