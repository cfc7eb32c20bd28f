"""Valleys that annealing from β = 0 may miss, each with its own free energy.

Annealing cannot cross a first-order transition, and the model is fitted on its states. So valleys are also sought by
descents, and each is weighed by a path that starts inside it.
"""
