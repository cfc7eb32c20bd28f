"""From a known model to a sampler: exact where the tables fit, and otherwise by one of the routes of `route.py`.

Constants that were "chosen on the TwoBo glasses" were set together, on the instances that docs/results.md names: no
sweep of any one of them is on record. "Not tuned" marks a judgement with no measurement on record.
"""
