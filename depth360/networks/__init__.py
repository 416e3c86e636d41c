"""Depth networks: float RGB in [0, 1] in, metres along the ray out."""
