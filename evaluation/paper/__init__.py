"""The experiments of Biswal, Vuffray and Lokhov (arXiv:2602.20394), with the found orders beside theirs."""
