"""Parse a call, run its command, and turn what happened into an exit status.

Commands import the numerical libraries only when they run, so that `--help` is instant.
"""

import argparse
import io
import sys
import traceback
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from .. import __version__
from ..errors import InputError
from ..progress import Progress
from . import analyze, check, demo, evaluate, observe, repair, segment, train
from .console import CasesFailedError, console_progress
from .job import CANCELLED, job_progress, write_error

COMMANDS = {
    "demo": demo,
    "check": check,
    "train": train,
    "evaluate": evaluate,
    "segment": segment,
    "repair": repair,
    "analyze": analyze,
    "observe": observe,
}
SOME_FAILED, BAD_INPUT, FAULT = 1, 2, 3


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message}. See '{self.prog} --help'.")


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")  # For names that the console lacks.
    job_dir = None
    try:
        job, rest = _job_parser().parse_known_args(argv)
        job_dir = job.job_dir
        args = build_parser().parse_args(rest)
        with job_progress(job_dir) if job_dir else console_progress() as progress:
            return _run(args, progress)
    except SystemExit as request:
        return int(request.code or 0)
    except KeyboardInterrupt:
        print("Cancelled.", file=sys.stderr)
        return CANCELLED
    except Exception as error:
        status, message = explain(error)
        print(message, file=sys.stderr)
        if job_dir:
            write_error(job_dir, message)
        return status


def build_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="diffusion-priors",
        description="Segment scans and study shapes with diffusion-map and diffusion-wavelet "
        "priors. Start with: diffusion-priors demo -o demo",
        epilog="Exit status: 0 done, 1 some cases failed, 2 bad call or input.",
        parents=[_job_parser()],
    )
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, command in COMMANDS.items():
        summary = (command.__doc__ or "").partition("\n")[0]
        command.add_arguments(commands.add_parser(name, help=summary, description=command.__doc__))
    return parser


def _job_parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="diffusion-priors", add_help=False, allow_abbrev=False)
    parser.add_argument(
        "--job-dir",
        type=Path,
        metavar="DIR",
        help="for programs that run a command: write progress.jsonl and error.txt here, "
        "and stop when a file named cancel appears",
    )
    return parser


def _run(args: argparse.Namespace, progress: Progress) -> int:
    progress(0.0, "Starting")
    status = int(COMMANDS[args.command].run(args, progress))
    progress(1.0, "Done")
    return status


def explain(error: Exception) -> tuple[int, str]:
    """The exit status and the message for an error."""
    match error:
        case CasesFailedError():
            return SOME_FAILED, str(error)
        case InputError():
            return BAD_INPUT, str(error)
        case OSError():
            cause = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            return BAD_INPUT, f"{cause}. Check the path, your right to use it, and the free space."
        case MemoryError():
            return BAD_INPUT, "Out of memory. Close other programs, or use fewer or smaller scans."
        case ModuleNotFoundError():
            return BAD_INPUT, f"This command needs the package '{error.name}'. Install it with pip."
    details = "".join(traceback.format_exception(error))
    return FAULT, f"Diffusion Priors met a fault of its own: {error!r}\n\n{details}"
