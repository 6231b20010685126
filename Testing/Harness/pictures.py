"""Make the tutorials' pictures and the icons by clicking through both panels on synthetic cases.

    cd Testing; python -m Harness.pictures

It needs EGL or OSMesa, and no display.
"""

from pathlib import Path

import numpy as np
import slicer
from PIL import Image, ImageDraw
from PyQt5 import QtGui, QtWidgets
from scipy import ndimage

from diffusion_priors.files.markups import read_landmarks
from diffusion_priors.models.synthetic import write_cohort

from . import data
from .application import qt_application, standalone
from .rendering import SliceView, SpaceView, chart_picture
from .scripted import ROOT
from .user import User

VIEW = (400, 390)


class Photographer:
    def __init__(self, user):
        self.user = user
        self.slices = SliceView(user.app.layout.mrmlSliceLogics().GetItemAsObject(0), VIEW)
        self.space = SpaceView(VIEW)

    def take(self, name, upper=None):
        """The panel, beside the red slice view or another picture, and the 3D view."""
        self.user.settle()
        self.user.root.setFixedSize(440, 2 * VIEW[1])
        views = np.vstack([self.slices.picture() if upper is None else upper, self.space.picture()])
        whole = Image.fromarray(np.hstack([self._panel(), views]))
        whole.save(ROOT / f"Resources/Screenshots/{name}.png", optimize=True)

    def icon(self, path):
        for legend in slicer.util.getNodesByClass("vtkMRMLColorLegendDisplayNode"):
            legend.SetVisibility(False)
        square = Image.fromarray(self.space.picture()).crop((45, 40, 355, 350))
        outline = Image.new("L", square.size)
        ImageDraw.Draw(outline).rounded_rectangle((0, 0, *square.size), 44, fill=255)
        square.putalpha(outline)
        square.resize((128, 128), Image.LANCZOS).save(ROOT / path, optimize=True)

    def _panel(self):
        """With the temporary folder shown as the user's home."""
        texts = {edit: edit.text() for edit in self.user.root.findChildren(QtWidgets.QLineEdit)}
        for edit, text in texts.items():
            edit.blockSignals(True)
            edit.setText(text.replace(str(self.user.app.scratch), "~"))
        self.user.settle()
        shot = self.user.root.grab().toImage().convertToFormat(QtGui.QImage.Format_RGBX8888)
        for edit, text in texts.items():
            edit.setText(text)
            edit.blockSignals(False)
        pixels = np.frombuffer(shot.bits().asstring(shot.byteCount()), np.uint8)
        return pixels.reshape(shot.height(), shot.width(), 4)[..., :3]


def train(user):
    user.click("sampleButton")
    user.enter(effortBox=0.3)
    user["advancedFold"].collapsed = True
    user.click("trainButton")


def worst_boundary_voxel(found, true):
    """The voxel of the true outline that lies farthest from the found one."""
    found_edge, true_edge = ((mask > 0) & ~ndimage.binary_erosion(mask) for mask in (found, true))
    errors = ndimage.distance_transform_edt(~found_edge) * true_edge
    return np.array(np.unravel_index(errors.argmax(), errors.shape))


def shape_prior(user, photographer):
    train(user)
    photographer.take("shape-train")
    user.click("applyButton")
    photographer.take("shape-segment")
    photographer.icon("Resources/DiffusionPriors.png")

    scan = user["volumeSelector"].currentNode()
    labels = Path(user["batchInput"].currentPath).with_name("labels")
    truth = data.load_segmentation(labels / f"{scan.GetName()}.seg.nrrd")
    found, true = (data.labels_of(n, scan) for n in (user["outputSelector"].currentNode(), truth))
    slicer.mrmlScene.RemoveNode(truth)
    middle = int(true.sum(axis=(1, 2)).argmax())
    point = data.ras_of(scan, [middle, *worst_boundary_voxel(found[middle], true[middle])])
    slicer.vtkMRMLSliceNode.JumpAllSlices(slicer.mrmlScene, *point)
    user.click("placeButton")
    user.place(point)
    photographer.take("shape-correct")

    user.click("plotButton")
    user.enter(secondBox=5, morphSlider=40)
    photographer.take("shape-explore", chart_picture(slicer.util.getNode("Map of shapes"), VIEW))
    photographer.icon(f"{user.name}/Resources/Icons/{user.name}.png")


def wavelet_prior(user, photographer):
    train(user)
    user.click("applyButton")
    photographer.take("wavelet-segment")
    user.enter(modeSlider0=25)
    photographer.take("wavelet-modes")
    user.enter(supportBox=True)
    photographer.take("wavelet-support")
    photographer.icon(f"{user.name}/Resources/Icons/{user.name}.png")

    folder = user.app.scratch / "study"
    write_cohort(folder, range(200, 216), occluded=True)
    user.enter(batchInput=folder / "images", batchOutput=folder / "results")
    user.click("batchButton")
    user.click("nextButton")
    photographer.take("batch")

    write_groups(folder)
    user.enter(tablePath=folder / "groups.csv", byBox="group", analyzeOutput=folder / "analysis")
    user.click("analyzeButton")
    photographer.take("study")


def write_groups(folder):
    """Two groups that truly differ, in how far the tail swings."""
    swings = {}
    for path in (folder / "landmarks").iterdir():
        front, left, *_, tip = read_landmarks(path).points
        swings[path.name.split(".")[0]] = np.linalg.norm(tip - left) / np.linalg.norm(tip - front)
    ranked = enumerate(sorted(swings, key=swings.get))
    rows = [f"{case},{'bent' if at < 8 else 'straight'},{30 + at * 7 % 23}" for at, case in ranked]
    (folder / "groups.csv").write_text("\n".join(["case,group,age", *rows]))


def main():
    qt_application().setFont(QtGui.QFont("DejaVu Sans", 9))
    for kind, tour in (("shape", shape_prior), ("wavelet", wavelet_prior)):
        with standalone() as app:
            user = User(app, kind)
            tour(user, Photographer(user))
            assert app.dialogs == []


if __name__ == "__main__":
    main()
