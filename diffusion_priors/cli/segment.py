"""Segment scans with a trained model.

A rerun skips the cases that are finished, and keeps the results that you have edited.
"""

import argparse

from ..progress import Progress
from ..study.workers import one_thread
from .batches import add_batch, batch_options, conclude
from .options import add_channel, add_guides, at_least


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, "scans")
    add_channel(parser)
    add_guides(parser)
    parser.add_argument(
        "--prior-weight",
        type=at_least(0),
        default=1.0,
        metavar="W",
        help="multiplies the weight that training chose; 0 drops the prior",
    )
    parser.add_argument(
        "--report", action="store_true", help="write report.html, with the worst cases first"
    )


def run(args: argparse.Namespace, progress: Progress) -> int:
    with one_thread():  # As in the workers, so that sums round alike for any --jobs.
        from ..study.batch import segment_batch

        batch = segment_batch(
            **batch_options(args),
            channel=args.channel,
            hint=args.hint,
            mirror=args.mirror,
            prior_weight=args.prior_weight,
            report=args.report,
            progress=progress,
        )
    return conclude(batch, args.output)
