"""Panorama sources, their cache, and augmentation."""
