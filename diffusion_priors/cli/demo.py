"""Try both methods on made-up scans in which part of the structure is hidden."""

import argparse

from ..progress import Progress
from .console import show, show_table
from .options import add_effort, add_output


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "DIR", "the folder for the scans, the models and demo.png")
    add_effort(parser)


def run(args: argparse.Namespace, progress: Progress) -> int:
    from ..study.demo import PICTURE, run_demo

    dice = run_demo(args.output, effort=args.effort, overwrite=args.overwrite, progress=progress)
    show("Dice on unseen scans with part of the structure hidden:")
    cases = list(next(iter(dice.values())))
    show_table(
        [
            ("case", *dice),
            *((case, *(scores[case] for scores in dice.values())) for case in cases),
            ("mean", *(sum(scores.values()) / len(cases) for scores in dice.values())),
        ]
    )
    show(f"See {args.output / PICTURE}")
    return 0
