"""The benchmark leaves out no command, and no public function or method."""

import inspect
from argparse import _SubParsersAction

import orderopt
from evaluation.timing.jobs import COMMANDS, FUNCTIONS
from orderopt.commands.parser import build_parser

CALLED_CLASSES = orderopt.DerivedSampler, orderopt.PathOptimizer
"""Each has one task, and is timed under its own name."""
RESULTS = orderopt.DerivedModel, orderopt.FittedModel, orderopt.SearchResult, orderopt.ContractionPath


def names_of(jobs):
    return {job.name.partition(",")[0] for job in jobs}


def test_every_command_is_timed():
    (commands,) = (action for action in build_parser()._actions if isinstance(action, _SubParsersAction))
    assert names_of(COMMANDS) == {"help", *commands.choices}


def test_every_public_function_and_every_method_of_a_result_is_timed():
    functions = {name for name in orderopt.__all__ if inspect.isfunction(getattr(orderopt, name))}
    methods = {name for kind in RESULTS for name, _ in inspect.getmembers(kind, inspect.isfunction) if name[0] != "_"}
    assert functions | methods | {kind.__name__ for kind in CALLED_CLASSES} <= names_of(FUNCTIONS)
