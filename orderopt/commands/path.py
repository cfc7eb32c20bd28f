from argparse import Namespace
from dataclasses import fields

from orderopt.api.paths import find_path
from orderopt.commands.report import deliver
from orderopt.files.networks import PATH_SUFFIXES, write_path
from orderopt.support.settings.paths import PathOptions


def run(arguments: Namespace) -> int:
    options = {option.name: getattr(arguments, option.name) for option in fields(PathOptions)}
    return deliver(
        arguments,
        job=lambda progress: find_path(arguments.network, **options, progress=progress),
        write=lambda found, path: write_path(found.to_json(), path),
        suffixes=PATH_SUFFIXES,
    )
