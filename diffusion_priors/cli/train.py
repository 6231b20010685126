"""Learn a model from labelled cases."""

import argparse

from ..progress import Progress
from .console import show, show_table
from .options import add_methods, add_output, cohort_of, untrained_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_methods(parser, lambda method: add_output(method, "MODEL", "the model file to write"))


def run(args: argparse.Namespace, progress: Progress) -> int:
    from ..files.output import require_free
    from ..study.ledger import start_writing

    require_free(args.output, overwrite=args.overwrite)
    model, cases = untrained_model(args), cohort_of(args)
    start_writing(args.output.parent)
    model.fit_cases(cases, label=args.label, spacing=args.spacing, progress=progress)
    model.save(args.output, overwrite=args.overwrite)
    for note in model.notes:
        show(f"Warning: {note}")
    show_table(model.summary().items())
    show(f"Saved {args.output}")
    return 0
