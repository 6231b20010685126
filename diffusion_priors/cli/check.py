"""List every problem of a training cohort, with what to do about it."""

import argparse

from ..errors import InputError
from ..progress import Progress
from .console import show
from .options import add_cohort, cohort_of


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_cohort(parser)


def run(args: argparse.Namespace, progress: Progress) -> int:
    from ..models.checks import check

    cases = cohort_of(args)
    problems = check(cases, label=args.label, spacing=args.spacing, progress=progress)
    lines = [f"{'Error' if problem.fatal else 'Warning'}: {problem}" for problem in problems]
    errors = sum(problem.fatal for problem in problems)
    lines.append(f"Cases: {len(cases)}. Errors: {errors}. Warnings: {len(problems) - errors}.")
    if errors:
        raise InputError("\n".join(lines))
    show("\n".join(lines))
    return 0
