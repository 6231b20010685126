"""The Slicer module of the diffusion-wavelet prior."""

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


class DiffusionWaveletPrior(ScriptedLoadableModule):
    def __init__(self, parent: Any) -> None:
        from slicer.i18n import tr as _

        from diffusion_priors.scene.description import describe

        super().__init__(parent)
        describe(
            self,
            _("Diffusion Wavelet Prior"),
            _(
                "Learns corresponding points and their local modes of variation from your "
                "labelled scans or landmarks, and places the surface and the points on new scans."
            ),
            "Essafi et al., <i>Hierarchical 3D diffusion wavelet shape priors</i>.",
        )


class DiffusionWaveletPriorLogic(PriorLogic):
    """`segment` and `repair` return the pair `(segmentation, markups)`."""

    kind = "wavelet"


class DiffusionWaveletPriorWidget(PriorWidget):
    Logic = DiffusionWaveletPriorLogic

    def explorePanel(self, bench: Any, designerFile: str) -> Any:
        from diffusion_priors.scene.panels.modes import ModesPanel

        return ModesPanel(bench, designerFile)


class DiffusionWaveletPriorTest(PriorSelfTest, ScriptedLoadableModuleTest):
    Logic = DiffusionWaveletPriorLogic
