"""The flags of `derive`."""

from orderopt.commands.flags.common import NewCommand, add_graph_reading, add_outputs, add_settings
from orderopt.support.settings.deriving import DeriveSettings

_DERIVE = """Solve a model that you already have: an Ising model, a QUBO, a max-cut problem, a Bayesian network or \
another product of tables. It finds the state of lowest energy, which is the likeliest, and log Z, thermal averages, \
the probability of each value, and a sampler. The answers are exact if the tables fit in the memory and the time. \
Otherwise they are estimates, and the report says so."""


def add_commands(command: NewCommand) -> None:
    derive = command(
        "derive",
        "minimise a QUBO or an energy, find a maximum cut, compute posteriors or log Z, and build a sampler",
        "--graph NAME|FILE",
        _DERIVE,
        "--graph problem.qubo --beta inf --time-limit 10",
        "--graph network.bif --given grass=wet --marginals p.csv",
        "--graph grid:8 --couplings glass --beta 0.5 --out model.npz",
    )
    model = derive.add_argument_group("the model")
    add_settings(model, "graph", required=True, of=DeriveSettings)
    add_settings(model, "beta", "couplings", "instance", of=DeriveSettings)
    known = derive.add_argument_group("what is known")
    add_settings(known, "given", "among", "likelihood", "do", "evidence", of=DeriveSettings)
    outputs = add_outputs(derive, "save the model of one β, as for `sample`", "the averages against β", ".npz")
    outputs.add_argument("--marginals", metavar="FILE.csv", help="write each value's probability at β (default: none)")
    work = derive.add_argument_group("how to work")
    add_settings(work, "time_limit", "jobs", "seed", "table_memory", "max_terms", "order", of=DeriveSettings)
    add_graph_reading(derive)
