"""Ablation studies: rows × seeds, each trained and then tested."""
