"""`read_model` and `write_model`."""

from dataclasses import replace
from pathlib import Path

from orderopt.api.derived_model import DerivedModel, model_of_point
from orderopt.api.model import AutoregressiveModel
from orderopt.api.reports.derivations import Subject
from orderopt.deriving.point import Point
from orderopt.files.access import PathLike
from orderopt.files.outputs import as_private_as
from orderopt.files.stored.derivations import StoredDerivation
from orderopt.files.stored.models import StoredModel, load_model, save_model


def write_model(model: AutoregressiveModel, path: PathLike) -> None:
    """Save a fitted or derived model to `path`, an `.npz`, which is replaced only when all is written.

    >>> import orderopt, tempfile
    >>> model = orderopt.fit([[1, 1], [-1, -1], [1, -1]], "grid:1x2", "sequential")
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     orderopt.write_model(model, f"{folder}/model.npz")
    ...     orderopt.read_model(f"{folder}/model.npz").labels
    (1, 2)
    """
    derivation = None
    if isinstance(model, DerivedModel):
        derivation = StoredDerivation(model.report, model._target, model._measured_marginals, model._subject.network)
    with as_private_as(model.variables.origins):
        save_model(StoredModel(model.variables, model.conditionals, model.l1, derivation, model._cut_short), path)


def read_model(path: PathLike) -> AutoregressiveModel:
    """Open a model that any release saved at `path`. One from `derive` comes back as a `DerivedModel`.

    >>> import networkx as nx, orderopt, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     orderopt.write_model(orderopt.derive(nx.Graph([(1, 2, {"coupling": 1})]), beta=0.5), f"{folder}/model.npz")
    ...     orderopt.read_model(f"{folder}/model.npz").beta
    0.5
    """
    variables, conditionals, l1, derivation, cut_short = load_model(path)
    variables = replace(variables, origins=(Path(path).stat(),))
    if derivation is None:
        return AutoregressiveModel(variables, conditionals, l1, cut_short)
    report, target, marginals, network = derivation
    name = Path(path).name
    subject = Subject(name, f"{name}: a derived model of {len(variables):,} variables", len(variables), network=network)
    return model_of_point(Point(report, conditionals, variables, marginals, target), subject)
