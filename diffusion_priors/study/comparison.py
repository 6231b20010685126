"""Where shapes differ with a predictor: overall, in size, in each mode and at each point."""

from dataclasses import dataclass, fields
from functools import partial

import numpy as np

from ..geometry.volume import Array
from ..progress import Progress, part, silent
from ..wavelets.mesh import Mesh
from .design import Design
from .shapes import Shapes
from .statistics import LinearModel, Tests

ALPHA = 0.05


@dataclass(frozen=True, eq=False)
class Difference:
    """The findings on one alignment, without size or with it."""

    overall: Tests
    points: Tests
    mean: Array
    means: dict[str, Array]
    """Each group's shape, or those one deviation either side of a continuous predictor's mean."""
    changes_mm: Array
    """(q, n) from the first group to each other, or for one deviation of a continuous predictor.

    On a surface it is measured outward; for a named landmark it is a distance.
    """
    difference_mm: Array
    """(n,) the one change, or with more than two groups the widest gap between any two."""


@dataclass(frozen=True, eq=False)
class Comparison:
    design: Design
    model: LinearModel
    rows: list[int]
    """Which of the shapes were tested."""
    permutations: int
    shape: dict[str, Difference]
    """Under 'without size' and 'with size'."""
    sizes: Tests
    modes: Tests


def linear_model(design: Design) -> LinearModel:
    """A continuous predictor is counted in standard deviations."""
    predictor = design.predictor.columns
    if not design.predictor.groups:
        predictor = (predictor - predictor.mean()) / predictor.std(ddof=1)
    covariates = [predictor[:, :0], *(variable.columns for variable in design.covariates)]
    return LinearModel(predictor, np.hstack(covariates), design.people)


def levels_of(design: Design) -> dict[str, Array]:
    """The values of the linear model's predictor at which a mean shape is shown."""
    if groups := design.predictor.groups:
        return dict(zip(groups, np.eye(len(groups))[:, 1:], strict=True))
    return {"low": -np.ones(1), "high": np.ones(1)}


def compare(
    shapes: Shapes,
    design: Design,
    *,
    permutations: int = 9999,
    seed: int = 0,
    progress: Progress = silent,
) -> Comparison:
    model = linear_model(design)
    rows = [shapes.cases.index(case) for case in design.cases]
    test = partial(model.test, permutations=permutations, seed=seed)
    levels = levels_of(design)
    found = {
        name: _difference(
            points[rows], shapes.mesh, model, levels, test, part(progress, at / 2, (at + 1) / 2)
        )
        for at, (name, points) in enumerate(shapes.aligned.items())
    }
    sizes = test(np.stack(list(shapes.sizes.values()), axis=1)[rows, :, None])
    modes = test(shapes.coordinates[rows, :, None])
    return Comparison(design, model, rows, permutations, found, sizes, modes)


def _difference(
    points: Array,
    mesh: Mesh,
    model: LinearModel,
    levels: dict[str, Array],
    test: partial[Tests],
    progress: Progress,
) -> Difference:
    """Sliding along a surface changes no shape, so only movement across it is tested."""
    mean, dense = points.mean(axis=0), mesh.dense
    normals = mesh.normals(mean)[:dense] if dense else mean[:0]
    outward = np.einsum("cnd,nd->cn", points[:, :dense], normals)
    named = points[:, dense:]
    everything = np.hstack([outward, named.reshape(len(points), -1)])
    families = [
        test(measures, progress=part(progress, at / 2, (at + 1) / 2))
        for at, measures in enumerate((outward[..., None], named))
    ]
    steps = np.insert(model.slopes(outward), 0, 0, axis=0)
    moves = np.insert(model.slopes(named), 0, 0, axis=0)
    changes = np.hstack([steps, np.linalg.norm(moves, axis=2)])[1:]
    gaps = np.r_[np.ptp(steps, axis=0), np.linalg.norm(moves - moves[:, None], axis=3).max((0, 1))]
    return Difference(
        test(everything[:, None], pooled=True),
        Tests(*(np.hstack([getattr(one, f.name) for one in families]) for f in fields(Tests))),
        mean,
        {name: model.predict(points, level) for name, level in levels.items()},
        changes,
        changes[0] if len(changes) == 1 else gaps,
    )
