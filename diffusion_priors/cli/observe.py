"""Save what a model sees in one scan or shape, for quick refits.

The Slicer panels run this, and then fit and correct in their own process.
"""

import argparse
from pathlib import Path

from ..errors import InputError
from ..progress import Progress
from ..study.workers import one_thread
from .options import add_guides, add_model, add_output, add_spacing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("input", type=Path, metavar="INPUT", help="a scan, or a shape")
    add_output(parser, "FILE", "the observation to write")
    add_guides(parser)
    add_spacing(parser)
    parser.add_argument(
        "--shape", action="store_true", help="the input is a label map, a surface or landmarks"
    )


def run(args: argparse.Namespace, progress: Progress) -> int:
    if args.shape and (args.hint or args.mirror):
        raise InputError("--hint and --mirror are for scans. Leave them out with --shape.")
    with one_thread():  # As `segment` does, so that both give the same labels.
        from ..files.output import require_free
        from ..files.records import save_record
        from ..models.loading import load_model

        require_free(args.output, overwrite=args.overwrite)
        model = load_model(args.model)
        progress(0.2, "Finding the structure")
        if args.shape:
            observation = model.observe_shape(args.input, spacing=args.spacing)
        else:
            observation = model.observe(
                args.input, hint=args.hint, mirror=args.mirror, spacing=args.spacing
            )
        save_record(args.output, observation, kind="observation", overwrite=args.overwrite)
    return 0
