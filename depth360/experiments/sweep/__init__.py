"""Hyperparameter sweeps from W&B sweep files, through W&B or locally."""
