"""Complete partial or damaged shapes with a trained model."""

import argparse

from ..progress import Progress
from ..study.workers import one_thread
from .batches import add_batch, batch_options, conclude


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_batch(parser, "label maps, surfaces or landmarks")


def run(args: argparse.Namespace, progress: Progress) -> int:
    with one_thread():  # As in the workers, so that sums round alike for any --jobs.
        from ..study.batch import repair_batch

        batch = repair_batch(**batch_options(args), progress=progress)
    return conclude(batch, args.output)
