"""Every problem of a cohort at once. Training runs the same checks."""

from collections.abc import Sequence

from ..files.cohorts import Case
from ..files.selection import Labels
from ..files.volumes import Spacing
from ..progress import Progress, silent
from .examples import survey
from .problems import Problem


def check(
    cases: Sequence[Case],
    *,
    label: Labels = (),
    spacing: Spacing = None,
    progress: Progress = silent,
) -> list[Problem]:
    """The problems, with those that stop training first."""
    return survey(cases, label=label, spacing=spacing, progress=progress)[1]
