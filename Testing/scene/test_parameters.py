"""The user's choices outlast what Slicer's widgets do of their own accord."""

import pytest


@pytest.fixture
def kind():
    return "shape"


def add(scene, kind):
    return scene.AddNewNodeByClass(f"vtkMRML{kind}Node")


def choose(user, scene):
    """A scan, a hint and an output, in the Segment tab."""
    nodes = [add(scene, kind) for kind in ("ScalarVolume", "MarkupsROI", "Segmentation")]
    user.enter(volumeSelector=nodes[0], hintSelector=nodes[1], outputSelector=nodes[2])
    return nodes


def chosen(user):
    user.settle()
    return [user[f"{name}Selector"].currentNode() for name in ("volume", "hint", "output")]


def test_an_emptied_folder_stays_empty(user, tmp_path):
    user.enter(imagesFolder=tmp_path)
    user.enter(imagesFolder="", seedBox=3)
    assert user["imagesFolder"].currentPath == ""


def test_deleting_another_scan_changes_no_choice(user, scene):
    other = add(scene, "ScalarVolume")
    nodes = choose(user, scene)
    scene.RemoveNode(other)
    assert chosen(user) == nodes


def test_adding_a_scene_changes_no_choice(user, scene, tmp_path):
    nodes, path = choose(user, scene), tmp_path / "other.mrml"
    path.write_text('<MRML><Text id="vtkMRMLTextNode1" name="Notes" text="Left side"/></MRML>')
    scene.SetURL(str(path))
    assert scene.Import() and scene.GetFirstNodeByName("Notes")
    assert chosen(user) == nodes


def test_an_offered_scan_inherits_no_hint_or_output(user, scene):
    other = add(scene, "ScalarVolume")
    scan = choose(user, scene)[0]
    scene.StartState(scene.BatchProcessState)
    scene.RemoveNode(scan)
    scene.EndState(scene.BatchProcessState)
    user.widget.enter()
    assert chosen(user) == [other, None, None]


def test_a_path_may_start_at_the_home_folder(user, monkeypatch, tmp_path):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(tmp_path))
    (tmp_path / "groups.csv").write_text("case,diagnosis\na,AD\nb,control\n")
    user.enter(tablePath="~gro")
    user.enter(tablePath="~/groups.csv", byBox="diagnosis")
    assert user["byBox"].currentText == "diagnosis"
