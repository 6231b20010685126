"""Which training shapes to blend, for a point of the embedding or a path (sections 3, 4.1)."""

from contextlib import suppress

import numpy as np

from ..geometry.volume import Array


def neighbours_of(target: Array, coordinates: Array, count: int | None = None) -> Array:
    """Indices of the `count` neighbours (default: dimension + 1), the nearest first.

    Up to three dimensions, dimension + 1 neighbours are the Delaunay simplex round the target.
    Outside the hull, or where the points are too few or flat to triangulate, the nearest serve.
    """
    dimension = len(target)
    count = count or dimension + 1
    order = np.argsort(np.linalg.norm(coordinates - target, axis=1), kind="stable")
    if dimension <= 3 and count == dimension + 1 < len(coordinates):
        corners = _simplex_round(target, coordinates)
        if len(corners) == count:
            return order[np.isin(order, corners)]
    return order[:count]


def _simplex_round(target: Array, coordinates: Array) -> Array:
    from scipy.spatial import Delaunay, QhullError

    if len(target) == 1:
        order = np.argsort(coordinates[:, 0])
        place = int(np.searchsorted(coordinates[order, 0], target[0]))
        return order[max(place - 1, 0) : place + 1]
    with suppress(QhullError):
        triangulation = Delaunay(coordinates)
        if (simplex := int(triangulation.find_simplex(target))) >= 0:
            return np.asarray(triangulation.simplices[simplex])
    return np.empty(0, int)


def along_path(squared: Array, first: int, second: int, share: float) -> tuple[Array, Array]:
    """The two cases, and their weights, at `share` of the way from one case to another.

    The path has the least sum of squared steps, so it takes many short steps through the
    training shapes rather than one long one across empty space.
    """
    from scipy.sparse.csgraph import dijkstra

    # SciPy reads a length near 0 as no edge.
    lengths = squared / (squared.max() or 1) + 1e-6
    _, previous = dijkstra(lengths, indices=second, return_predecessors=True)
    path = [first]
    while path[-1] != second:
        path.append(int(previous[path[-1]]))
    travelled = np.cumsum([0, *np.sqrt(lengths[path[:-1], path[1:]])])
    place = float(np.interp(share * travelled[-1], travelled, np.arange(len(path))))
    step, rest = int(place), place % 1
    return np.array([path[step], path[min(step + 1, len(path) - 1)]]), np.array([1 - rest, rest])
