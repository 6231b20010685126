"""The verbs on nodes, without a GUI. They run in Slicer's own process and return when done.

Slicer loads this file at start-up, so the numerical libraries are imported on first use.
"""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, ClassVar

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleLogic

from ..errors import InputError
from ..progress import Progress, silent
from . import packages

if TYPE_CHECKING:
    from ..models.prior import Prior
    from ..models.result import Result
    from .nodes import Node
    from .results import Nodes


class PriorLogic(ScriptedLoadableModuleLogic):
    kind: ClassVar[str]
    result: "Result | None" = None
    """The last result in full, with its quality, volumes and coordinates."""

    def train(
        self,
        volumes: "Sequence[Node] | None",
        segmentations: "Sequence[Node] | None",
        markups: "Sequence[Node] | None" = None,
        *,
        label: Sequence[str | int] = (),
        progress: Progress = silent,
        **settings: Any,
    ) -> "Prior":
        """Learn from nodes, paired by position. Without volumes the model knows shape alone."""
        from ..files.cohorts import Case
        from ..models.loading import MODELS
        from .cases import named, side_by_side
        from .nodes import volume_of
        from .workspace import Workspace

        packages.require(packages.TRAINING)
        model, given = MODELS[self.kind](**settings), side_by_side(volumes, segmentations, markups)
        with Workspace() as files:
            cases = [
                Case(
                    name,
                    scan and volume_of(scan),
                    labels and files.labels(labels),
                    landmarks and files.landmarks(landmarks),
                )
                for name, (scan, labels, landmarks) in named(given).items()
            ]
            return model.fit_cases(cases, label=label, progress=progress)

    def segment(
        self,
        model: "Prior",
        volume: "Node",
        *,
        hint: "Node | None" = None,
        mirror: bool = False,
        points: "Node | None" = None,
        pins: Mapping[str, Sequence[float]] | None = None,
        priorWeight: float | None = None,
        output: "Node | None" = None,
        overwrite: bool = False,
    ) -> Any:
        """Segment a volume into `output` or a new node, and return the nodes.

        `hint` is a box, a point or a rough segment; `points` lie on the true boundary; `pins`
        hold landmarks, by name, at RAS positions. Replacing a drawn segment takes `overwrite`.
        """
        from .nodes import volume_of
        from .results import boundary_of, refit
        from .workspace import Workspace

        scan = volume_of(volume)
        with Workspace(volume.GetName()) as files:
            observation = model.observe(scan, hint=hint and files.hint(hint), mirror=mirror)
        self.result = refit(model, observation, boundary_of(points), pins or {}, priorWeight)
        return self._show(model, self.result, volume, output, overwrite)

    def repair(
        self,
        model: "Prior",
        shape: "Node",
        *,
        points: "Node | None" = None,
        output: "Node | None" = None,
        overwrite: bool = False,
    ) -> Any:
        """Complete a partial or damaged segmentation, label map, surface model or point list."""
        from .results import boundary_of, refit
        from .workspace import Workspace

        with Workspace() as files:
            observation = model.observe_shape(files.shape(shape))
        self.result = refit(model, observation, boundary_of(points), {})
        return self._show(model, self.result, shape, output, overwrite)

    def load(self, path: str | PathLike[str]) -> "Prior":
        """Read a model file of this module's kind."""
        from ..models.loading import load_model

        model = load_model(path)
        if model.kind != self.kind:
            raise InputError(
                f"{path}: it is a {model.kind} model. "
                f"Open it in the Diffusion {model.kind.title()} Prior module."
            )
        return model

    def addToScene(self, model: "Prior", name: str) -> "Node":
        """Keep a model in the scene, where the panel lists it and `.mrb` files save it."""
        from .stored import add_stored, text_of
        from .workspace import Workspace

        with Workspace() as files:
            path = files.path(name, ".dprior")
            model.save(path)
            return add_stored(text_of(path), name, model.kind)

    def modelOf(self, node: "Node") -> "Prior":
        """The model that a node of the scene keeps."""
        from .stored import write_text
        from .workspace import Workspace

        with Workspace() as files:
            return self.load(write_text(node.GetText(), files.path(node.GetName(), ".dprior")))

    def returned(self, nodes: "Nodes") -> Any:
        """What `segment` and `repair` give back."""
        return nodes

    def _show(
        self, model: "Prior", result: "Result", source: "Node", output: "Node", overwrite: bool
    ) -> Any:
        from .results import Nodes, show_result

        return self.returned(show_result(model, result, source, Nodes(output), overwrite=overwrite))
