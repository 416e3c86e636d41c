"""Nearly uniform points on the sphere."""

import itertools

import numpy as np


def icosahedron_vertices(subdivisions: int) -> np.ndarray:
    """The 10·4ⁿ + 2 unit vertices of an icosahedron whose edges have been halved n times."""
    golden = (1 + 5**0.5) / 2
    corners = np.array([np.roll((0, a, b), k) for k in range(3) for a in (-1, 1) for b in (-golden, golden)])
    adjacent = np.asarray(np.isclose(corners @ corners.T, golden))
    faces = np.array([f for f in itertools.combinations(range(12), 3) if adjacent[f, np.roll(f, 1)].all()])
    vertices = corners / np.linalg.norm(corners, axis=1, keepdims=True)
    for _ in range(subdivisions):
        ends = np.sort([faces, np.roll(faces, -1, 1)], 0)
        edges, edge_of = np.unique(ends[0] * len(vertices) + ends[1], return_inverse=True)
        (a, b, c) = faces.T
        (ab, bc, ca) = len(vertices) + edge_of.reshape(-1, 3).T
        faces = np.concatenate([[a, ab, ca], [b, bc, ab], [c, ca, bc], [ab, bc, ca]], 1).T
        middles = vertices[edges // len(vertices)] + vertices[edges % len(vertices)]
        vertices = np.concatenate([vertices, middles / np.linalg.norm(middles, axis=1, keepdims=True)])
    return vertices
