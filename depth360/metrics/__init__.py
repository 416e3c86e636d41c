"""Scores, and the protocols that say how they are taken."""
