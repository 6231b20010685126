"""Cross-validate a method on your own labelled cases."""

import argparse

from ..progress import Progress
from .console import CasesFailedError, show, show_table
from .options import (
    add_methods,
    add_output,
    add_table,
    at_least,
    cohort_of,
    study_options,
    untrained_model,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_methods(parser, _add_own)


def _add_own(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "DIR", "the folder for the scores, the results and report.html")
    parser.add_argument(
        "--folds",
        type=at_least(2, int),
        default=5,
        metavar="K",
        help="each fold takes one training (default: 5)",
    )
    add_table(parser)


def run(args: argparse.Namespace, progress: Progress) -> int:
    from ..study.evaluation import evaluate

    evaluation = evaluate(
        untrained_model(args),
        cohort_of(args),
        args.output,
        folds=args.folds,
        progress=progress,
        **study_options(args),
    )
    header = ("structure", "group", "cases", "Dice", "HD95 mm", "distance mm", "volume error %")
    rows = [
        (
            s.structure,
            s.group,
            s.cases,
            s.dice,
            s.hd95_mm,
            s.mean_distance_mm,
            s.volume_error_percent,
        )
        for s in evaluation.summary
    ]
    show_table([header, *rows])
    show(f"See {args.output / 'report.html'}")
    if evaluation.failed:
        raise CasesFailedError(evaluation.failed)
    return 0
