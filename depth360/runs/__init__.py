"""What depth360 stores: configs, run folders, checkpoints and results, and their migrations."""
