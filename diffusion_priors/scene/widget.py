"""The Widget of both modules. Slicer loads it at start-up, so the panels are imported later."""

from typing import TYPE_CHECKING, ClassVar

from slicer.ScriptedLoadableModule import ScriptedLoadableModuleWidget

from .logic import PriorLogic

if TYPE_CHECKING:
    from .panels.bench import Bench
    from .panels.panel import Panel


class PriorWidget(ScriptedLoadableModuleWidget):
    Logic: ClassVar[type[PriorLogic]]

    def explorePanel(self, bench: "Bench", designerFile: str) -> "Panel":
        raise NotImplementedError

    def setup(self) -> None:
        from .panels.window import Window

        super().setup()
        designer_file = self.resourcePath(f"UI/{self.moduleName}.ui")
        self.logic = self.Logic()
        self.window = Window(self.logic, lambda bench: self.explorePanel(bench, designer_file))
        self.layout.addWidget(self.window.header.widget)

    def enter(self) -> None:
        self.window.enter()

    def exit(self) -> None:
        """Jobs and corrections go on while another module is open."""

    def cleanup(self) -> None:
        self.window.close()
