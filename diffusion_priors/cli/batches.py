"""What `segment` and `repair` share."""

import argparse
import os
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .console import CasesFailedError, show
from .options import add_model, add_output, add_spacing, at_least

if TYPE_CHECKING:
    from ..study.batch import Batch

# Each worker holds a scan, so many cores alone are no reason to start more.
_MOST_DEFAULT_JOBS = 4


def add_batch(parser: argparse.ArgumentParser, inputs: str) -> None:
    add_model(parser)
    parser.add_argument(
        "inputs", type=Path, nargs="+", metavar="INPUT", help=f"{inputs}, or folders of them"
    )
    add_output(parser, "DIR", "the folder for the results and results.csv")
    parser.add_argument(
        "--format",
        choices=("seg.nrrd", "nii.gz"),
        default="seg.nrrd",
        help="of the label maps; seg.nrrd (the default) keeps names and colours",
    )
    add_spacing(parser)
    parser.add_argument(
        "--jobs",
        type=at_least(1, int),
        default=min(os.cpu_count() or 1, _MOST_DEFAULT_JOBS),
        metavar="N",
        help=f"cases at a time (default: one a core, up to {_MOST_DEFAULT_JOBS})",
    )
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="run on a Dask cluster that sees the same files"
    )


def batch_options(args: argparse.Namespace) -> dict[str, Any]:
    names = ("model", "inputs", "output", "format", "spacing", "overwrite", "jobs", "scheduler")
    return {name: getattr(args, name) for name in names}


def conclude(batch: "Batch", output: Path) -> int:
    cases = {row.case: row for row in batch.rows}
    counts = Counter(row.status for row in cases.values())
    summary = ", ".join(f"{count} {status}" for status, count in counts.most_common())
    if kept := len(cases) - len(batch.processed):
        summary += f"; {kept} kept from before"
    for row in cases.values():
        if row.status == "flagged":
            show(f"Flagged {row.case}: {row.message}")
    show(f"{summary}. See {output / 'results.csv'}")
    if batch.failed:
        raise CasesFailedError(batch.failed)
    return 0
