"""What a check of a cohort finds."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from ..errors import InputError

COHORT = "The cohort"


@dataclass(frozen=True)
class Problem:
    case: str
    cause: str
    remedy: str
    fatal: bool
    """Whether it stops training. The others are warnings."""

    def __str__(self) -> str:
        return f"{self.case}: {self.cause}. {self.remedy}".strip()


@contextmanager
def noted(case: str, problems: list[Problem]) -> Iterator[None]:
    """List bad input in the block as a fatal problem, and go on."""
    try:
        yield
    except InputError as error:
        text = str(error).removeprefix("The input: ").removeprefix(f"{case}: ")
        parts = re.fullmatch(r"(.*)\. ([A-Z].*)", text, re.DOTALL)
        cause, remedy = parts.groups() if parts else (text.rstrip("."), "")
        problems.append(Problem(case, cause, remedy, fatal=True))
