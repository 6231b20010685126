"""The Test of both modules, for "Reload and Test" and CTest. It needs no network."""

from typing import Any, ClassVar

import slicer

from . import packages
from .logic import PriorLogic


class PriorSelfTest:
    """A mixin, so that test discovery does not run it alone."""

    Logic: ClassVar[type[PriorLogic]]
    delayDisplay: Any

    def setUp(self) -> None:
        slicer.mrmlScene.Clear()

    def runTest(self) -> None:
        self.setUp()
        self.test_trains_on_nodes_and_segments_an_unseen_scan()

    def test_trains_on_nodes_and_segments_an_unseen_scan(self) -> None:
        from ..files.planes import lifted
        from ..files.segmentations import read_labels
        from ..geometry.anatomy import LabelMap
        from ..models.synthetic import make_case
        from .nodes import add_node, add_volume
        from .segments import write_segments
        from .workspace import Workspace

        if packages.missing(packages.TRAINING):
            from .installer import ask_to_install

            ask_to_install(packages.TRAINING)
        self.delayDisplay("Training on synthetic pictures")
        scans, segmentations = [], []
        for seed in range(9):
            scan, truth, _ = make_case(seed, ndim=2)
            scans.append(add_volume(lifted(scan, None), f"Case {seed}"))
            segmentations.append(add_node("vtkMRMLSegmentationNode", f"Case {seed} labels"))
            labels = LabelMap(lifted(truth.volume, None), truth.structures)
            write_segments(segmentations[-1], labels)
        logic = self.Logic()
        model = logic.train(scans[:-1], segmentations[:-1], effort=0.1)

        self.delayDisplay("Segmenting the last picture")
        output = add_node("vtkMRMLSegmentationNode", "Result")
        logic.segment(model, scans[-1], output=output)
        with Workspace() as files:
            result = read_labels(files.labels(output), structures=truth.structures)
        for index, structure in enumerate(truth.structures, 1):
            found, true = result.volume.array == index, truth.volume.array == index
            dice = 2 * (found & true).sum() / (found.sum() + true.sum())
            assert dice > 0.7, f"The Dice of {structure.name} is only {dice:.2f}"
        self.delayDisplay("Test passed")
