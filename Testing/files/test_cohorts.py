"""Folders as users lay them out."""

import pytest
from inputs.user_files import ball, image_of, touch

from diffusion_priors.errors import InputError
from diffusion_priors.files.cohorts import complete, find_cases, find_inputs

# The folders given for images and labels, then each case's scan and labels; @ is its number.
LAYOUTS = {
    "decathlon": ("imagesTr", "labelsTr", "imagesTr/la_@.nii.gz", "labelsTr/la_@.nii.gz"),
    "decathlon's top": (".", ".", "imagesTr/la_@.nii.gz", "labelsTr/la_@.nii.gz"),
    "nnu-net": ("imagesTr", "labelsTr", "imagesTr/la_@_0000.nii.gz", "labelsTr/la_@.nii.gz"),
    "numbered like contrasts": ("a", "b", "a/case_000@.nii", "b/case_000@.nii"),
    "_seg": ("a", "b", "a/c@.nrrd", "b/c@_seg.nii.gz"),
    "-label": ("a", "b", "a/c@.nrrd", "b/c@-label.nrrd"),
    "slicer's": ("a", "b", "a/c@.nrrd", "b/c@-Segmentation.seg.nrrd"),
    "letter case": ("a", "b", "a/Case@.NII.GZ", "b/CASE@_GT.nii.gz"),
    "accents as macos spells them": ("a", "b", "a/e\u0301@.nii", "b/\u00e9@.nii"),
    "dots": ("a", "b", "a/1.2.@.nii", "b/1.2.@.seg.nrrd"),
    "prefixes": ("a", "b", "a/img000@.nii", "b/label000@.nii"),
    "one folder": (".", ".", "c@.nii.gz", "c@_gt.nii.gz"),
    "one folder, slicer's": (".", ".", "c@.nrrd", "c@.seg.nrrd"),
    "one folder, prefixes": (".", ".", "volume-@.nii", "segmentation-@.nii"),
    "one folder, contrasts": (".", ".", "c@_0000.nii", "c@_seg.nii"),
    "one folder, pictures": (".", ".", "c@.png", "c@_mask.png"),
    "a folder a case": (".", ".", "c@/imaging.nii.gz", "c@/segmentation.nii.gz"),
    "a folder a case, slicer's": (".", ".", "c@/T1.nrrd", "c@/Segmentation.seg.nrrd"),
    "a folder a case, twice": ("a", "b", "a/c@/t1.nii", "b/c@/liver.nii"),
    "phases in a folder": (".", ".", "p1/p1_frame0@.nii", "p1/p1_frame0@_gt.nii"),
    "bids": ("a", "b", "a/sub-@/anat/sub-@_T1w.nii.gz", "b/sub-@.nii.gz"),
}


@pytest.mark.parametrize(("images", "labels", "scan", "drawn"), LAYOUTS.values(), ids=LAYOUTS)
def test_row26_each_layout_pairs_every_scan_with_its_labels(tmp_path, images, labels, scan, drawn):
    pairs = [(scan.replace("@", number), drawn.replace("@", number)) for number in "012"]
    touch(tmp_path, "dataset.json", *(name for pair in pairs for name in pair))
    cases = find_cases(tmp_path / images, tmp_path / labels, None)
    expected = [(tmp_path / scan, tmp_path / drawn) for scan, drawn in pairs]
    assert [(case.scan, case.labels) for case in cases] == expected


def test_row26_what_is_left_unpaired_is_kept_for_the_check(tmp_path):
    touch(tmp_path, "a/c1.nii", "a/c10.nii", "b/c1_seg.nii", "b/c2_seg.nii")
    cases = find_cases(tmp_path / "a", tmp_path / "b", None)
    parts = [(case.name, bool(case.scan), bool(case.labels)) for case in cases]
    assert parts == [("c1", True, True), ("c10", True, False), ("c2", False, True)]
    assert complete(cases) == cases[:1]


def test_row40_a_folder_of_masks_is_one_cases_labels(tmp_path):
    masks = [f"s{n}/segmentations/{organ}.nii.gz" for n in "12" for organ in ("liver", "spleen")]
    touch(tmp_path, "s1/ct.nii.gz", "s2/ct.nii.gz", *masks)
    found = [(case.name, case.scan.name, case.labels) for case in find_cases(tmp_path, tmp_path)]
    assert found == [(s, "ct.nii.gz", tmp_path / s / "segmentations") for s in ("s1", "s2")]


@pytest.mark.parametrize("count", [1, 200])
def test_row24_hidden_files_are_no_cases_in_a_batch_of_any_size(tmp_path, count):
    names = [f"c{number}" for number in range(count)]
    touch(tmp_path, ".DS_Store", "Thumbs.db", "notes.txt", "__MACOSX/c0.nii.gz")
    touch(tmp_path, *(f"{hidden}{name}.nii.gz" for name in names for hidden in ("", "._")))
    assert list(find_inputs([tmp_path])) == names
    assert sorted(find_inputs(tmp_path.glob("*.nii.gz"))) == sorted(names)


@pytest.mark.parametrize(
    ("names", "channel"),
    [(["c1_0000.nii", "c1_0001.nii"], "1"), (["c1/c1_t1.nii", "c1/c1_t2.nii"], "T2")],
)
def test_row41_contrasts_are_one_case_and_the_user_chooses(tmp_path, names, channel):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=r"c1: its contrasts are .*--channel"):
        find_inputs([tmp_path])
    with pytest.raises(InputError, match="its contrasts are"):
        find_inputs([tmp_path], channel="7")
    assert find_inputs([tmp_path], channel=channel) == {"c1": tmp_path / names[1]}


def test_row41_a_contrast_is_chosen_by_its_word_in_a_flat_folder(tmp_path):
    touch(tmp_path, "p_1_t1.nii", "p_1_t2.nii", "p_2-T1.nii", "p_2-flair.nii")
    expected = {"p_1": tmp_path / "p_1_t1.nii", "p_2": tmp_path / "p_2-T1.nii"}
    assert find_inputs([tmp_path], channel="t1") == expected


def test_row41_numbered_cases_are_not_taken_for_contrasts(tmp_path):
    names = [f"{group}_{number:04}" for group in ("control", "patient") for number in range(12)]
    assert list(find_inputs([touch(tmp_path, *(f"{name}.nii" for name in names))])) == names


@pytest.mark.parametrize("names", [["a/c.nii", "b/c.nii"], ["a/c.nii", "a/C.nrrd"]])
def test_row34_two_inputs_with_one_case_name_are_refused(tmp_path, names):
    touch(tmp_path, *names)
    with pytest.raises(InputError, match=r"one case name: .*c\.nii"):
        find_inputs(sorted(tmp_path.iterdir()))


def test_row34_results_in_the_input_folder_are_not_taken_for_scans(tmp_path):
    touch(tmp_path, "c.nii.gz", "c.seg.nrrd", "c.mrk.json", "results.csv", "out/c.seg.nrrd")
    assert find_inputs([tmp_path]) == {"c": tmp_path / "c.nii.gz"}
    assert find_inputs([tmp_path], role="shape") == {"c": tmp_path / "c.seg.nrrd"}


def test_lists_pair_by_name_if_they_can_and_else_by_position():
    by_name = find_cases(["x/a.nii", "x/b.nii"], ["y/b_seg.nii", "y/a_seg.nii"])
    assert [case.labels for case in by_name] == ["y/a_seg.nii", "y/b_seg.nii"]
    images = [image_of(ball(radius)) for radius in (3, 4)]
    in_order = find_cases(["a/t1.nii", "b/t1.nii"], images)
    assert all(case.labels is image for case, image in zip(in_order, images, strict=True))
    with pytest.raises(InputError, match=r"differ in length \(scan: 2, labels: 1\)"):
        find_cases(images, images[:1])


def test_lists_with_gaps_never_give_a_scan_the_labels_named_for_another():
    cases = find_cases(["a.nii", "b.nii", "c.nii"], ["b_seg.nii", "c_seg.nii", "d_seg.nii"])
    assert [case.labels for case in cases if case.scan] == [None, "b_seg.nii", "c_seg.nii"]
    in_order = find_cases(["a.nii", "b.nii", "c.nii"], ["a.nrrd", "y.nrrd", "z.nrrd"])
    assert [case.labels for case in in_order] == ["a.nrrd", "y.nrrd", "z.nrrd"]


def test_row21_a_name_in_another_encoding_is_refused_by_name():
    with pytest.raises(InputError, match=r"Zo\?\.nii: .*not UTF-8"):
        find_cases(None, ["Zo\udceb.nii"])
