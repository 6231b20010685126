"""One case of a batch, loaded into the scene to be judged and corrected."""

import shutil
from dataclasses import replace
from hashlib import sha256
from pathlib import Path

import slicer
from slicer.i18n import tr as _

from ...errors import InputError
from ...files.markups import read_landmarks, write_landmarks
from ...files.output import whole_file
from ...files.planes import lifted, plane_of
from ...files.segmentations import read_labels, write_labels
from ...files.segments import read_segments
from ...files.volumes import read_voxels
from ...geometry.anatomy import LabelMap
from ...geometry.volume import Volume
from ...study.ledger import Entry
from ...study.results import MARKUPS, entry_of, files_of, label_file, read_input, structures_of
from .. import views
from ..copies import world_copy, write_segmentation
from ..jobs import Steps
from ..nodes import Node, add_node, add_volume, landmarks_of, remove_node
from ..results import Nodes, add_markups, write_points
from ..segments import mark_as_drawn, state_of, write_segments
from ..tasks import Aside
from ..workspace import Workspace
from .bench import Bench
from .stage import show_scan
from .training_set import SceneCases

_SLICERS_OWN = ".seg.nrrd"


class CaseInReview:
    def __init__(self, bench: Bench) -> None:
        self._bench, self._parameters = bench, bench.parameters

    @property
    def scan(self) -> Node | None:
        return self._parameters.reference("reviewScan")

    @property
    def nodes(self) -> Nodes:
        return Nodes(*map(self._parameters.reference, ("reviewSegmentation", "reviewMarkups")))

    @property
    def name(self) -> str | None:
        return self._parameters.get("reviewCase") if self.scan and any(self.nodes) else None

    @property
    def folder(self) -> Path:
        return Path(self._parameters.get("reviewFolder"))

    def edited(self) -> bool:
        """Whether the nodes have changed since they were loaded or saved."""
        return self.name is not None and self._state() != self._parameters.get("reviewState")

    def outdated(self) -> bool:
        """Whether a batch has replaced the result since it was loaded."""
        files = entry_of(self.folder, str(self.name)).files
        return bool(files != self._parameters.get("reviewFiles"))

    def was_corrected(self) -> bool:
        return bool(entry_of(self.folder, str(self.name)).edited())

    def open(self, folder: Path, case: str) -> Steps:
        entry = entry_of(folder, case)
        edited = bool((yield Aside(entry.edited)))
        volume = yield Aside(read_input, folder, case)
        paths = [path for path in files_of(folder, case) if path.name.endswith(MARKUPS)]
        landmarks = (yield Aside(read_landmarks, paths[0])) if paths else None
        segmentation = yield from _load_labels(entry, edited, volume, f"{case} segmentation")
        self.close()
        scan, markups = add_volume(lifted(volume, None), case), None
        if segmentation is not None:
            segmentation.SetReferenceImageGeometryParameterFromVolumeNode(scan)
            if edited:
                mark_as_drawn(segmentation)
        if landmarks is not None:
            markups, model = add_markups(f"{case} landmarks"), self._bench.model
            write_points(markups, landmarks, len(model.landmark_names) if model else 0)
        self._parameters.store(reviewFolder=str(folder), reviewCase=case, reviewFiles=entry.files)
        self._parameters.refer(
            reviewScan=scan, reviewSegmentation=segmentation, reviewMarkups=markups
        )
        self._parameters.set("reviewState", self._state())
        show_scan(self._parameters, scan)
        views.look_at(segmentation or markups)

    def save(self, files: Workspace) -> Steps:
        """Write the nodes over the case's result files."""
        (segmentation, markups), state = self.nodes, self._state()
        entry = entry_of(self.folder, str(self.name))
        for path in files_of(self.folder, str(self.name)):
            if path.name.endswith(MARKUPS):
                if markups is not None:
                    write_landmarks(path, landmarks_of(markups), overwrite=True)
            elif segmentation is not None:
                saved = files.path(path.name, _SLICERS_OWN)
                write_segmentation(world_copy(segmentation), saved)
                yield Aside(_deliver, saved, path, entry)
        self._parameters.set("reviewState", state)

    def close(self) -> None:
        """Take the case out of the scene, unless it has joined the training set."""
        fit, nodes = self._bench.fit, [self.scan, *self.nodes]
        if self.scan is not None and fit.source is self.scan:
            views.stop_placing(fit.points)
            remove_node(fit.points)
        self._parameters.refer(reviewScan=None, reviewSegmentation=None, reviewMarkups=None)
        for node in filter(None, nodes):
            if SceneCases(self._parameters).holds(node):
                node.SetDisplayVisibility(False)
            else:
                remove_node(node)

    def _state(self) -> str:
        segmentation, markups = self.nodes
        points = markups and landmarks_of(markups, placed_only=True).points.round(3).tolist()
        return sha256(repr((segmentation and state_of(segmentation), points)).encode()).hexdigest()


def _load_labels(entry: Entry, edited: bool, scan: Volume, name: str) -> Steps:
    path = label_file(entry)
    if path is None:
        return None
    # Slicer's reader keeps the layers that a user added, but holds the window while it reads.
    if path.name.endswith(_SLICERS_OWN) and edited:
        node = slicer.modules.segmentations.logic().LoadSegmentationFromFile(str(path), True, name)
        if node is None:
            raise InputError(_("{path} cannot be read. Run its batch again.").format(path=path))
        node.CreateClosedSurfaceRepresentation()
        return node
    labels = yield Aside(_read_result, path, entry)
    node = add_node("vtkMRMLSegmentationNode", name)
    write_segments(node, replace(labels, volume=lifted(labels.volume, plane_of(scan))))
    return node


def _read_result(path: Path, entry: Entry) -> LabelMap:
    structures = structures_of(entry)
    if path.name.endswith(_SLICERS_OWN):  # It has their terminology too.
        own = {one.structure.name: one.structure for one in read_segments(path).segments}
        structures = tuple(own.get(structure.name, structure) for structure in structures)
    return read_labels(path, structures=structures)


def _deliver(saved: Path, path: Path, entry: Entry) -> None:
    if path.name.endswith(_SLICERS_OWN):
        with whole_file(path, overwrite=True) as temporary:
            shutil.copyfile(saved, temporary)
    else:
        labels = read_labels(saved, structures=structures_of(entry))
        write_labels(path, labels, plane=plane_of(read_voxels(path)), overwrite=True)
