"""Run folders, checkpoints and results."""
