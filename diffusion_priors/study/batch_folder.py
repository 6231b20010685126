"""A batch's output folder during a run: what is left to do, and what may be replaced.

The ledger says what is finished. results.csv is written before and after the work; in between
it calls the cases in hand unfinished, so that it is never wrong after a kill.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from ..errors import InputError
from ..progress import Progress
from .ledger import Entry, protect_inputs, refuse_to_replace, start_writing
from .results import endings_of, entry_of, measured_again
from .sheet import RESULTS, REVIEWED, Row, Sheet
from .tasks import Product, Recipe, Task, input_digest

_UNFINISHED = "Not finished. Run the batch again."
_OUTDATED = "Edited, and so kept, although the input has changed since."


class BatchFolder:
    def __init__(self, folder: Path, recipe: Recipe, *, overwrite: bool) -> None:
        self._folder, self._recipe, self._overwrite = folder, recipe, overwrite
        self._fingerprint = recipe.fingerprint()
        model = recipe.load()
        self._structures = model.structures
        self._endings = endings_of(model.kind, model.structures, recipe.format)
        self._sheet = self._read_sheet()
        self._updates: dict[str, list[Row]] = {}

    def plan(self, tasks: Sequence[Task], progress: Progress) -> list[Task]:
        """The tasks that need work. Refuses if one would replace a file of the user's."""
        protect_inputs(
            (self._folder / name for task in tasks for name in self._names(task)),
            (self._recipe.model, self._recipe.hint, *(task.source for task in tasks)),
        )
        todo, taken = [], []
        for index, task in enumerate(tasks):
            progress(index / len(tasks), "Looking for finished cases")
            entry = entry_of(self._folder, task.case)
            edited = entry.edited()
            if edited and not self._overwrite:
                self._keep_edited(task, entry)
            elif not edited and self._is_finished(task, entry):
                self._sheet.cases[task.case] = self._finished_rows(task, entry)
            else:
                todo.append(task)
                taken += entry.in_the_way(self._names(task))
                continue
            if entry.facts["source"] != str(task.source):
                entry.update(source=str(task.source))
        if not self._overwrite:
            refuse_to_replace(taken)
        return todo

    @contextmanager
    def working_on(self, tasks: Sequence[Task]) -> Iterator[None]:
        start_writing(self._folder)
        for task in tasks:
            self._remember_review(task)
            self._sheet.put(self._failure(task, _UNFINISHED))
        self._sheet.save()
        try:
            yield
        finally:
            if self._updates:
                # The user may have reviewed other cases meanwhile.
                self._sheet = self._read_sheet()
                for rows in self._updates.values():
                    self._sheet.put(rows)
                self._sheet.save()

    def receive(self, task: Task, outcome: Product | Exception) -> None:
        entry = entry_of(self._folder, task.case)
        if not self._overwrite and entry.edited():
            self._keep_edited(task, entry)
            self._updates[task.case] = self._sheet.cases[task.case]
            return
        facts: dict[str, object] = {
            "source": str(task.source),
            "spacing": self._recipe.voxel_size,
            "structures": [(each.name, each.value, each.color) for each in self._structures],
        }
        if isinstance(outcome, Product):
            try:
                made = {"recipe": self._fingerprint, "input": outcome.source_digest}
                facts |= made | {"rows": outcome.rows}
                entry.deliver(outcome.files, facts, overwrite=self._overwrite)
                self._updates[task.case] = outcome.rows
                return
            except (InputError, OSError) as error:
                outcome = error
        message = str(outcome) if isinstance(outcome, InputError) else _describe(outcome)
        if entry.complete():
            message += " The case's files are from an earlier run."
        self._updates[task.case] = self._failure(task, message)

    def rows_of(self, tasks: Sequence[Task]) -> list[Row]:
        return [row for task in tasks for row in self._sheet.cases[task.case]]

    def _read_sheet(self) -> Sheet:
        if not (self._folder / RESULTS).exists():
            return Sheet(self._folder)
        try:
            return Sheet.read(self._folder)
        except InputError as error:
            if self._overwrite:
                return Sheet(self._folder)
            raise InputError(
                f"{self._folder / RESULTS} cannot be brought up to date. {error} "
                "Or choose another output, or pass --overwrite to start it anew, without reviews."
            ) from None

    def _names(self, task: Task) -> list[str]:
        return [task.case + ending for ending in self._endings]

    def _remember_review(self, task: Task) -> None:
        """If this run stops short of the case, its old result can come back as it was reviewed."""
        rows, entry = self._sheet.cases.get(task.case, []), entry_of(self._folder, task.case)
        statuses = {row.status for row in rows}
        recorded = {Row(*row).status for row in entry.facts.get("rows", rows)}
        if _hold_a_result(rows) and statuses != recorded and "excluded" not in statuses:
            entry.update(rows=rows)

    def _is_finished(self, task: Task, entry: Entry) -> bool:
        return (
            entry.complete()
            and entry.facts["recipe"] == self._fingerprint
            and _same_input(task, entry)
        )

    def _finished_rows(self, task: Task, entry: Entry) -> list[Row]:
        """The table's rows, or the ledger's if the table never got them."""
        if not _hold_a_result(self._sheet.cases.get(task.case, [])):
            self._sheet.put([Row(*row) for row in entry.facts["rows"]])
        return self._sheet.cases[task.case]

    def _keep_edited(self, task: Task, entry: Entry) -> None:
        rows = self._finished_rows(task, entry)
        try:
            rows = [
                row if row.status in REVIEWED else row._replace(status="corrected", message="")
                for row in measured_again(entry, rows)
            ]
            if not _same_input(task, entry):
                rows = [row._replace(message=_OUTDATED) for row in rows]
        except InputError as error:
            message = f"Edited, and so kept, but not measured. {error}"
            rows = [
                row._replace(volume_mm3=None, area_mm2=None, status="flagged", message=message)
                for row in rows
            ]
        self._sheet.put(rows)

    def _failure(self, task: Task, message: str) -> list[Row]:
        names = [structure.name for structure in self._structures] or [""]
        message = " ".join(message.split())
        return [Row(task.case, name, None, None, None, "failed", message) for name in names]


def _hold_a_result(rows: Sequence[Row]) -> bool:
    return bool(rows) and all(row.status != "failed" and row.message != _UNFINISHED for row in rows)


def _same_input(task: Task, entry: Entry) -> bool:
    try:
        return bool(entry.facts["input"] == input_digest(task.source))
    except OSError:
        return False


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"
