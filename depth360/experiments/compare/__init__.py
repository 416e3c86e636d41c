"""Comparing runs from their folders alone: no checkpoint is opened, and tables need no PyTorch."""
