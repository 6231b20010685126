"""Measure shapes, and test where they differ between groups.

Shape is tested both without size and with it.
"""

import argparse
from pathlib import Path

from ..progress import Progress
from .console import show, show_table
from .options import (
    add_label,
    add_output,
    add_seed,
    add_spacing,
    add_table,
    at_least,
    study_options,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "inputs",
        type=Path,
        nargs="+",
        metavar="INPUT",
        help="label maps, surfaces or landmarks, as files or folders, such as segment's output",
    )
    add_output(parser, "DIR", "the folder for the tables, the meshes, the maps and report.html")
    parser.add_argument(
        "--model", type=Path, help="a file made by train (default: build one from the inputs)"
    )
    add_label(parser)
    add_spacing(parser)
    add_table(parser)
    parser.add_argument(
        "--permutations",
        type=at_least(19, int),
        default=9999,
        metavar="N",
        help="the smallest p-value is 1 / (N + 1) (default: 9999)",
    )
    add_seed(parser)


def run(args: argparse.Namespace, progress: Progress) -> int:
    from ..study.analysis import analyze
    from ..study.analysis_files import overall_rows, statistic_names
    from ..study.report import REPORT

    analysis = analyze(
        args.inputs,
        args.output,
        model=args.model,
        permutations=args.permutations,
        seed=args.seed,
        progress=progress,
        **study_options(args),
    )
    for note in analysis.notes:
        show(note)
    if comparison := analysis.comparison:
        header = ["test", *statistic_names(comparison)]
        show_table([header, *overall_rows(analysis.shapes, comparison)])
    show(f"Measured {len(analysis.shapes.cases)} cases. See {args.output / REPORT}")
    return 0
