"""Studies, sweeps and comparisons, which are made of many runs."""
