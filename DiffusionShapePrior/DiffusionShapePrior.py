"""The Slicer module of the diffusion-map prior."""

import sys
from pathlib import Path
from typing import Any

from slicer.ScriptedLoadableModule import ScriptedLoadableModule, ScriptedLoadableModuleTest

# Installed, the library lies beside this file. In a source checkout it is one folder up.
_ROOT = Path(__file__).resolve().parents[1]
if (_ROOT / "diffusion_priors").is_dir() and str(_ROOT) not in sys.path:
    sys.path.insert(0, str(_ROOT))

from diffusion_priors.scene.logic import PriorLogic  # noqa: E402
from diffusion_priors.scene.self_test import PriorSelfTest  # noqa: E402
from diffusion_priors.scene.widget import PriorWidget  # noqa: E402


class DiffusionShapePrior(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        from slicer.i18n import tr as _

        from diffusion_priors.scene.description import describe

        super().__init__(parent)
        describe(
            self,
            _("Diffusion Shape Prior"),
            _(
                "Learns the shapes of a structure from your labelled scans, and segments new "
                "scans with a surface that stays among those shapes, even where the image fails."
            ),
            "Thorstensen et al., <i>Diffusion maps as a framework for shape modeling</i>.",
        )


class DiffusionShapePriorLogic(PriorLogic):
    """`segment` and `repair` return a segmentation node."""

    kind = "shape"

    def returned(self, nodes: Any) -> Any:
        return nodes.segmentation


class DiffusionShapePriorWidget(PriorWidget):
    Logic = DiffusionShapePriorLogic

    def explorePanel(self, bench: Any, designerFile: str) -> Any:
        from diffusion_priors.scene.panels.manifold import ManifoldPanel

        return ManifoldPanel(bench, designerFile)


class DiffusionShapePriorTest(PriorSelfTest, ScriptedLoadableModuleTest):
    Logic = DiffusionShapePriorLogic
