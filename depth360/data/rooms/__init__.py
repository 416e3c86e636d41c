"""Generated rooms: seeded houses, ray-cast into panoramas with exact depth."""

from depth360.data.rooms.source import Rooms

__all__ = ["Rooms"]
