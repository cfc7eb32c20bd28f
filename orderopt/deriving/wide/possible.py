"""A possible state from CP-SAT, for where the zeros kill every draw."""

import numpy as np

from orderopt.core.factors import FactorModel, ImpossibleError
from orderopt.support.budget import Budget


def possible_state(model: FactorModel, rng: np.random.Generator, budget: Budget) -> np.ndarray | None:
    """None if the budget ends first, and `ImpossibleError` once it is proved that there is none."""
    from orderopt.solvers.proof.cpsat_encoding import cp_model, solve_within  # OR-Tools is slow to import.

    problem, solver, takes = cp_model.CpModel(), cp_model.CpSolver(), []
    for count in model.cardinalities:
        takes.append([problem.new_bool_var("") for _ in range(count)])
        problem.add_exactly_one(takes[-1])
    for scope, log_weights in model.tables:
        for codes in np.argwhere(log_weights == -np.inf).tolist():
            budget.checkpoint()
            problem.add_bool_or([~takes[variable][code] for variable, code in zip(scope, codes, strict=True)])
    solver.parameters.linearization_level = 0
    status = solve_within(solver, problem, rng, budget)
    if status == cp_model.INFEASIBLE:
        raise ImpossibleError(has_evidence=False)
    if status not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        return None
    return np.array([np.argmax([solver.boolean_value(each) for each in own]) for own in takes])
