"""The cases that come from the scene, kept as references of the parameter node."""

from ..cases import NodeCase, named
from ..jobs import Steps
from ..nodes import Node, volume_of
from ..tasks import Aside
from ..workspace import Workspace
from .parameters import Parameters


class SceneCases:
    def __init__(self, parameters: Parameters) -> None:
        self._parameters = parameters

    def all(self) -> list[NodeCase]:
        """A case goes when its labels and landmarks have left the scene."""
        cases = (
            NodeCase(*(self._parameters.reference(f"case{at}_{role}") for role in NodeCase._fields))
            for at in range(self._parameters.get("caseCount", 0))
        )
        return [case for case in cases if case.labels or case.landmarks]

    def holds(self, node: Node) -> bool:
        return any(node in case for case in self.all())

    def add(self, *cases: NodeCase) -> None:
        """A scan is one case, so its newer labels take the place of its older ones."""
        known = {case.scan or case.labels or case.landmarks: case for case in (*self.all(), *cases)}
        self.replace(list(known.values()))

    def replace(self, cases: list[NodeCase]) -> None:
        self._parameters.store(caseCount=len(cases))
        self._parameters.refer(
            **{
                f"case{at}_{role}": node
                for at, case in enumerate(cases)
                for role, node in case._asdict().items()
            }
        )

    def written(self, files: Workspace) -> Steps:
        """Each case's name and files, a node at a time."""
        entries = []
        for name, (scan, labels, landmarks) in named(self.all()).items():
            scan_file = scan and (yield Aside(files.volume, volume_of(scan), scan.GetName()))
            yield None
            drawn = labels and files.labels(labels), landmarks and files.landmarks(landmarks)
            entries.append((name, scan_file, *drawn))
            yield None
        return entries
