"""The public functions and their results. Labels stop here."""
