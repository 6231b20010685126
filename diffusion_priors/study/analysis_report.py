"""The HTML report of an analysis."""

from pathlib import Path
from typing import Any

import numpy as np

from ..models.prior import Prior
from ..models.wavelet_prior import WaveletPrior
from .analysis_files import overall_rows, rows_of_tests, statistic_names
from .analysis_names import MAPS, MODE_TESTS, POINT_TESTS, WITHOUT_SIZE
from .analysis_plots import cohort_figure, map_figure
from .case_page import PLANES, Card
from .comparison import ALPHA, Comparison
from .overlays import overlay
from .report import figure_uri, picture_uri, write_page
from .shapes import Shapes
from .statistics import Tests

_LISTED = 10


def write_analysis_report(
    path: Path,
    shapes: Shapes,
    comparison: Comparison | None,
    notes: list[str],
    given: Prior | None,
    wavelets: WaveletPrior,
    seed: int,
) -> None:
    cohort = "Each case on the first two principal components of its aligned points, and its sizes."
    figures = [(figure_uri(cohort_figure(shapes, comparison)), cohort)]
    settings = {
        "model": f"given ({given.kind})" if given else "built from the inputs",
        "seed": seed,
    }
    methods = [_shape_methods(shapes, given, wavelets)]
    if comparison:
        figures = [*_maps(shapes, comparison), *figures]
        methods += _test_methods(shapes, comparison)
        settings["permutations"] = comparison.permutations
    write_page(
        path,
        "analysis.html",
        title="Shape analysis",
        methods=methods,
        settings=settings | {name.replace("_", " "): v for name, v in wavelets.summary().items()},
        warnings=notes,
        figures=figures,
        **(_findings(shapes, comparison) if comparison else _sizes(shapes)),
        **_cards(shapes),
    )


def _sizes(shapes: Shapes) -> dict[str, Any]:
    return {
        "lead": f"{len(shapes.cases)} cases were measured. Give a table of groups to test them.",
        "summary_header": ["Measure", "Mean", "Least", "Most"],
        "summary": [[name, v.mean(), v.min(), v.max()] for name, v in shapes.sizes.items()],
        "details": [],
    }


def _findings(shapes: Shapes, comparison: Comparison) -> dict[str, Any]:
    design, model = comparison.design, comparison.model
    predictor = design.predictor
    counts = [np.sum(predictor.values == number) for number in range(len(predictor.groups))]
    groups = ", ".join(f"{name}: {n}" for name, n in zip(predictor.groups, counts, strict=True))
    lead = f"{len(design.cases)} cases"
    lead += f" of {model.count} people" if model.count < len(design.cases) else ""
    lead += f", by {predictor.name}" + (f" ({groups})." if groups else ".")
    for size, found in comparison.shape.items():
        points = found.points.p_corrected
        lead += (
            f" {size.capitalize()}, the whole shape has p = {found.overall.p[0]:.2g}, and "
            f"{np.sum(points <= ALPHA)} of {len(points)} points are significant after correction."
        )
    header = [name.replace("r_squared", "R²") for name in statistic_names(comparison)]
    header[-1] = "p, corrected"

    def strongest(title: str, names: Any, tests: Tests, file: str) -> tuple[Any, ...]:
        rows = list(rows_of_tests(names, tests))
        note = (
            f"{np.sum(tests.p_corrected <= ALPHA)} of {len(rows)} are significant after "
            f"correction. These are the strongest; {file} has all."
        )
        return title, note, ["", *header], [rows[index] for index in tests.ranking[:_LISTED]]

    details = [strongest("Modes", shapes.coordinate_names, comparison.modes, MODE_TESTS)]
    if shapes.mesh.dense < len(shapes.point_names):
        details += [
            strongest(f"Landmarks {size}", shapes.point_names, found.points, POINT_TESTS)
            for size, found in comparison.shape.items()
        ]
    return {
        "lead": lead,
        "summary_header": ["Test", *header],
        "summary": overall_rows(shapes, comparison),
        "details": details,
    }


def _maps(shapes: Shapes, comparison: Comparison) -> list[tuple[str, str]]:
    predictor = comparison.design.predictor
    if len(predictor.groups) > 2:
        meaning = "the widest gap between two groups' means"
    elif predictor.groups:
        meaning = f"{predictor.groups[1]} against {predictor.groups[0]}"
    else:
        deviation = predictor.values.std(ddof=1)
        meaning = f"the change as {predictor.name} rises by one deviation ({deviation:.3g})"
    if shapes.mesh.dense and len(predictor.groups) <= 2:
        meaning += "; red is outward and blue inward"
    return [
        (
            figure_uri(map_figure(shapes, found)),
            f"Shape {size}: {meaning}. Dark lines mark the {np.sum(p <= ALPHA)} of {len(p)} "
            f"points with a corrected p of {ALPHA} or less. Open {MAPS[size]} in Slicer.",
        )
        for size, found in comparison.shape.items()
        for p in [found.points.p_corrected]
    ]


def _cards(shapes: Shapes) -> dict[str, Any]:
    aligned = shapes.aligned[WITHOUT_SIZE]
    distances = np.sqrt(np.square(aligned - aligned.mean(axis=0)).sum(axis=2).mean(axis=1))
    cards = []
    for at in np.argsort(shapes.dice.min(axis=1) if shapes.structures else -distances, stable=True):
        pixels = shapes.pictures[at] if shapes.pictures else overlay(None, None, None, aligned[at])
        rows = [
            *(
                (f"Dice, {s.name}", d)
                for s, d in zip(shapes.structures, shapes.dice[at], strict=True)
            ),
            ("Distance from the mean shape (mm)", distances[at]),
        ]
        cards.append(Card(shapes.cases[at], "", "", picture_uri(pixels), rows))
    legend = (
        f"The input is tinted and its corresponding mesh outlined, by rising Dice. {PLANES}"
        if shapes.structures
        else "The aligned landmarks, by falling distance from the mean shape."
    )
    return {"cards": cards, "card_header": ["Measure", "Value"], "legend": legend}


def _shape_methods(shapes: Shapes, given: Prior | None, wavelets: WaveletPrior) -> str:
    source = "a given model" if given is wavelets else "a model built from these cases"
    modes = "diffusion-wavelet coefficients"
    if given and given is not wavelets:
        modes = "diffusion coordinates in a given model"
    return (
        f"Each case was described by {len(shapes.point_names)} corresponding points of {source}, "
        f"and by {len(shapes.coordinate_names)} {modes}, which do not depend on size. The points "
        "were aligned by generalised Procrustes analysis, once with every case scaled to the "
        "mean centroid size and once with its own size kept."
    )


def _test_methods(shapes: Shapes, comparison: Comparison) -> list[str]:
    design, model = comparison.design, comparison.model
    covariates = ", ".join(variable.name for variable in design.covariates)
    linear = f"Each measure was fitted by a linear model of {design.predictor.name}"
    linear += f", adjusted for {covariates} by the method of Freedman and Lane" * bool(covariates)
    if model.within:
        scheme = (
            "Since it differs mostly within people, each person was compared with themselves, "
            "and the signs of each person's residuals were flipped together"
        )
    elif model.count < len(design.cases):
        scheme = "Each person's cases were averaged, and the people were permuted"
    else:
        scheme = "Each case was taken to be another person, and the cases were permuted"
    points = ["At a surface point, the measure is its displacement along the mean shape's normal."]
    points *= bool(shapes.mesh.dense)
    if shapes.mesh.dense < len(shapes.point_names):
        points.append(
            "A named landmark's coordinates were tested together by Pillai's trace, or by "
            "Goodall's F if the people were too few for it."
        )
    return [
        f"{linear}, with {model.degrees[0]} and {model.degrees[1]} degrees of freedom. "
        f"{scheme} {comparison.permutations} times. {' '.join(points)} The whole shape was "
        "tested by Goodall's F over all points.",
        "The family-wise error was controlled by the largest statistic of each permutation, "
        "separately over the sizes, the modes, the surface points and the named landmarks. R² is "
        "the predictor's share of the variance that the covariates leave. An effect is the "
        "difference over the residual standard deviation, which for two groups is Cohen's d.",
    ]
