"""Search campaigns: batch files, and the study that tunes the defaults. Run them from a checkout."""
