"""The files that orderopt writes and every later release opens: orders and models.

A model of format 4 has these arrays. One with a part for each variable joins the parts end to end, beside their counts.
`tests/formats/` keeps a sample of every format.

- `format`, `labels` (JSON text), `named`, `l1`, `order`, `parent_counts`, `parents`. The order and the parents are
  indices into the labels. Indices beyond the labels are the hidden variables of chains.
- `values` (JSON text), `places`, `place_counts`: each variable's values, and the place among them of each code. A
  spin's code is its bit, which is set for its first value. A value that is ruled out has no code, and a gap that is a
  value is null. A number or a date has an object: `zero` (the value that 0 stands for, with dates in seconds from it),
  `edges`, each range's `steps`, the shares in the two `tails`, and `has_gap_value`.
- `dtypes`: each column's pandas dtype, or "ordered" for an ordered categorical. Empty unless fitted on a DataFrame.
- `kinds`, `members`, `member_counts`, `coefficients`, `coefficient_counts`: each conditional's kind, integers and
  reals.
- `cut_short`: what a fit left undone, if anything.
- If derived: `report` (JSON text), and where known `lowest_places`, `marginals` and `marginal_errors`.
- For a Bayesian network, so that it can be derived again: its tables as `network_…`, the `likelihoods` of each value
  (all 0 for a variable that is not observed), and in `settings` the place that `do` set, or −1.
- For corrected draws of spins: `fields`, `edges`, `couplings`, and unless it is exact the fitted messages in sampling
  order, as `message_members` and the like. Where they apply: `given` (pairs of a spin and its bit), `ties` (the bits of
  the lowest states found at β = inf), the exponent's `constant`, `higher_members` and `higher_couplings`.

A spin has p(x | parents) ∝ exp(x·h). The kinds are laid out as follows, or as their `to_arrays` says.

- `table` has h for each pattern of its parents, with bit k set where parent k is −1.
- `terms` has a (terms, degree) array of variable indices, padded with −1, and a coefficient for each.
- `polynomial` has the coefficients of the constant, the parents, their pairs and so on, each group in lexicographic
  order. Its members are the model order less one, and whether it is drawn from as a table.
- `table product` has the logarithms of its tables, with the variable's own axis first. So do `forward`, a barren
  variable's own table, and `unsummed`, which is of a sliced model and has only its own factors. One `unsummed` also has
  a table of each slice's log Z.
- `smooth` has eight matrices of its network, the ranges' scores, their shapes, and each parent's features.

In JSON text a tuple is a list. A date, time, duration, interval, period, decimal, fraction, frozen set or string of
bytes is an object with one key, such as {"date": "2020-01-01"}. Any other object is saved as its text, and the model is
refused if two labels or values would then be the same.
"""
