"""Tells the user of flags that change nothing in this run."""

from argparse import Namespace

from orderopt.commands.terminal import say


def note_no_effect(arguments: Namespace, *flags: str, because: str) -> None:
    """A line for each of `flags`, such as "--max-d", that was typed. `because` says what it needs."""
    for flag in flags:
        if flag in arguments.typed_flags:
            say(f"note: {flag} has no effect: {because}")


def note_unused_input_flags(arguments: Namespace) -> None:
    """The flags that say how to read or learn an input which this run does not have."""
    graph, samples = vars(arguments).get("graph"), vars(arguments).get("samples")
    if not graph:
        flags = "--graph-format", "--graph-header", "--edge-columns", "--repeats", "--broken"
        note_no_effect(arguments, *flags, because="it needs --graph")
    if not samples:
        note_no_effect(arguments, "--header", "--column-roles", "--weights", because="it needs --samples")
    if graph:
        note_no_effect(arguments, "--penalty", because="the graph is given, not learned")
    if samples or not vars(arguments).get("couplings"):
        note_no_effect(arguments, "--instance", because="it needs --couplings, and no --samples")
    if samples:
        note_no_effect(arguments, "--couplings", because="the samples are given, not drawn from a model")
