"""What the tabs share: the model, the parameters, the current fit and the one running job."""

import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import qt
import slicer
from slicer.i18n import tr as _

from ...errors import InputError
from ...models.prior import Prior
from ..jobs import Job, Steps
from ..logic import PriorLogic
from ..nodes import Node
from ..stored import add_stored, text_of, write_text
from ..tasks import Aside
from ..workspace import Workspace
from .current_fit import CurrentFit
from .parameters import Parameters

_LONGEST_MESSAGE = 900


class Bench:
    def __init__(self, logic: PriorLogic) -> None:
        self.logic = logic
        self.panels: list[Any] = []
        self.parameters = Parameters(logic, self._refresh_panels)
        self.fit = CurrentFit(self)
        self.job: Job | None = None
        self.status, self.done = "", 0.0
        self.on_progress: Callable[[], None] = lambda: None
        self._loaded: tuple[Node | None, Prior | None] = (None, None)

    @property
    def model_node(self) -> Node | None:
        return self.parameters.reference("modelSelector")

    @property
    def model(self) -> Prior | None:
        node = self.model_node
        if node is not self._loaded[0]:
            self._loaded = (node, None)
            try:
                self._loaded = (node, node and self.logic.modelOf(node))
            except InputError as error:
                self.status = str(error)
        return self._loaded[1]

    def why_no_model(self, *, to_segment: bool = False) -> str:
        if self.model is None:
            return _("Train or load a model first.")
        if to_segment and not self.model.segments:
            return _("This model was trained without scans, so it only repairs and explores.")
        return ""

    def adopt_model(self, path: Path, name: str) -> Steps:
        """Put a model file in the scene and select it."""
        model = yield Aside(self.logic.load, path)
        node = add_stored((yield Aside(text_of, path)), name, model.kind)
        self._loaded = (node, model)
        self.parameters.refer(modelSelector=node)

    def model_file(self, files: Workspace) -> Steps:
        node = self.model_node
        assert node is not None
        return (yield Aside(write_text, node.GetText(), files.path(node.GetName(), ".dprior")))

    def run(self, title: str, steps: Callable[[Workspace], Steps]) -> None:
        """Start a job. What its steps return is shown as the status."""
        if self.job is not None:
            raise InputError(_("Wait for the running work, or cancel it."))
        self.job = Job(steps, self._progress, self._ended)
        self.done = 0.0
        self.say(title)

    def say(self, status: str) -> None:
        self.status = status
        self.parameters.restore()

    @contextmanager
    def errors_shown(self) -> Iterator[None]:
        """A fault of ours is raised again, so that it reaches Slicer's log."""
        try:
            yield
        except (InputError, OSError) as error:
            self._show_error(str(error))
        except Exception as error:
            self._show_error(
                _("Diffusion Priors met a fault of its own: {0!r}").format(error), True
            )
            raise

    def forget_scene(self) -> None:
        if self.job is not None:
            self.job.abandon()
        self.status, self._loaded = "", (None, None)
        self.fit.forget()
        for panel in self.panels:
            panel.forget_scene()

    def _refresh_panels(self) -> None:
        self.fit.follow_points()
        for panel in self.panels:
            panel.refresh()

    def _progress(self, done: float, step: str) -> None:
        self.done, self.status = done, step
        self.on_progress()

    def _ended(self, outcome: str | Exception) -> None:
        self.job = None
        with self.errors_shown():
            if isinstance(outcome, Exception):
                raise outcome
            self.say(outcome)

    def _show_error(self, message: str, traced: bool = False) -> None:
        self.say(message.partition("\n")[0][:_LONGEST_MESSAGE])
        options = {"textFormat": qt.Qt.PlainText}  # A case may be called <b>.
        if traced or len(message) > _LONGEST_MESSAGE:
            options["detailedText"] = traceback.format_exc() if traced else message
            message = message[:_LONGEST_MESSAGE] + "..."
        slicer.util.errorDisplay(message, **options)
