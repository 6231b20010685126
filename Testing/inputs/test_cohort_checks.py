"""What `check` and training make of a cohort."""

import numpy as np
import pytest
import SimpleITK as sitk
from inputs.user_files import (
    OBLIQUE,
    ball,
    hook,
    image_of,
    itk_points,
    noise,
    our_points,
    save,
    save_markups,
    save_segments,
    stored_as,
)
from scipy import ndimage

from diffusion_priors.errors import InputError
from diffusion_priors.files.cohorts import Case, find_cases
from diffusion_priors.files.segmentations import read_labels
from diffusion_priors.files.volumes import read_scan
from diffusion_priors.geometry.anatomy import Landmarks
from diffusion_priors.models import examples
from diffusion_priors.models.checks import check
from diffusion_priors.models.examples import prepare

SCAN = image_of(noise((28, 28, 28)))
POINTS = np.random.default_rng(0).uniform(2, 25, (8, 3))


def cohort(labels=None, scan=SCAN, count=5, others=hook):
    """Clean cases, and one called "odd" with the given labels."""
    cases = [Case(f"c{seed}", scan and SCAN, image_of(others(seed))) for seed in range(count)]
    labels = image_of(labels) if isinstance(labels, np.ndarray) else labels
    return cases if labels is None else [*cases, Case("odd", scan, labels)]


def prepared(cases, **options):
    """The odd case's example and its notes."""
    result = prepare(cases, **options)
    (odd,) = (example for example in result.cases if example.name == "odd")
    return odd, " ".join(note for note in result.notes if note.startswith("odd"))


def on_scan(example):
    """The example's labels on the test scans' grid."""
    array = np.zeros((28, 28, 28), np.uint8)
    indices = np.argwhere(example.labels.array)
    places = np.rint(example.labels.grid.to_world(indices)).astype(int)[:, ::-1]
    array[tuple(places.T)] = example.labels.array[tuple(indices.T)]
    return array


def dice(first, second):
    return 2 * np.sum((first > 0) & (second > 0)) / (np.sum(first > 0) + np.sum(second > 0))


def test_a_clean_cohort_has_no_problems():
    assert check(cohort(count=8)) == []


def test_row26_every_problem_is_listed_at_once_and_training_says_the_same(tmp_path):
    labels = {f"good{seed}": hook(seed) for seed in range(3)}
    labels |= {"empty": 0 * hook(), "swapped": noise((28, 28, 28)), "orphan": hook()}
    for name, array in (labels | {"blank": hook(5), "cut": hook(6)}).items():
        save(tmp_path / "labels" / f"{name}.nrrd", array)
    for name in {*labels, "unlabelled"} - {"orphan"}:
        save(tmp_path / "images" / f"{name}.nrrd", SCAN)
    save(tmp_path / "images" / "blank.nrrd", SCAN * 0)
    (tmp_path / "images" / "cut.nrrd").write_text("NRRD0004")
    cases = find_cases(tmp_path / "images", tmp_path / "labels")
    problems = check(cases)
    expected = {"empty": "is empty", "swapped": "like a scan", "blank": "is blank"}
    expected |= {"cut": "truncated", "orphan": "no scan", "unlabelled": "no labels"}
    assert sorted(problem.case for problem in problems) == sorted(expected)
    for problem in problems:
        assert expected[problem.case] in problem.cause and problem.remedy
        assert problem.fatal == (problem.case not in ("orphan", "unlabelled"))
    with pytest.raises(InputError) as error:
        prepare(cases)
    assert str(error.value).splitlines() == list(map(str, problems))


def test_row04_headers_that_differ_by_rounding_are_one_grid():
    scan = image_of(noise((28, 28, 28)), (0.9765625, 1, 1), (-100.12345, 3, 4), OBLIQUE)
    labels = image_of(hook(9), (0.9766, 1, 1), (-100.123, 3, 4), OBLIQUE.round(4))
    odd, notes = prepared(cohort(labels, scan))
    np.testing.assert_allclose(odd.view.affine, read_scan(scan).affine, atol=1e-12)
    assert (odd.view.shape, notes) == ((28, 28, 28), "")


def test_row04_a_mask_picture_lies_on_its_photograph_whatever_its_dpi(tmp_path):
    for seed in range(3):
        save(tmp_path / f"{seed}.jpg", noise((28, 28), seed, np.uint8), spacing=(0.254, 0.254))
        save(tmp_path / f"{seed}_mask.png", hook(seed)[5] * 255)
    for example in prepare(find_cases(tmp_path, tmp_path)).cases:
        np.testing.assert_allclose(example.view.affine, example.scan().affine)


@pytest.mark.parametrize(
    "change",
    [
        lambda image: sitk.RegionOfInterest(image, (21, 16, 13), (4, 4, 4)),
        lambda image: stored_as(image, (2, 0, 1), (1, 0, 1))[2:, 2:, 2:],
        lambda image: sitk.Expand(image, [3, 3, 3], sitk.sitkNearestNeighbor),
    ],
    ids=["cropped", "permuted", "finer"],
)
def test_row05_labels_on_another_grid_are_paired_in_space_with_no_cut_face(change):
    odd, notes = prepared(cohort(change(image_of(hook(9)))))
    np.testing.assert_array_equal(on_scan(odd), hook(9))
    assert odd.labels.array[2:-2, 2:-2, 2:-2].sum() == odd.labels.array.sum()
    assert notes == ""


def test_row05_labels_that_miss_their_scan_are_refused():
    with pytest.raises(InputError, match="odd: its labels do not overlap its scan"):
        prepare(cohort(image_of(hook(9), origin=(-300, 200, 0))))


def test_row06_labels_beyond_their_scan_are_kept_and_reported():
    odd, notes = prepared(cohort(hook(9), SCAN[:16]))
    np.testing.assert_array_equal(on_scan(odd), hook(9))
    assert f"{hook(9)[..., 16:].sum() / hook(9).sum():.1%} of its labels lies beyond" in notes


def test_row09_a_structure_cut_by_the_scans_border_ends_at_its_view():
    odd, _ = prepared(cohort(image_of(hook(9))[:16], SCAN[:16]))
    assert odd.labels.array[..., -1].any()
    np.testing.assert_allclose(
        odd.labels.grid.corners()[:, 0].max(), odd.view.corners()[:, 0].max()
    )


def test_row10_a_left_structure_among_right_ones_is_named_and_not_mirrored():
    odd, notes = prepared(cohort(hook(9)[..., ::-1]))
    assert "mirror image" in notes
    np.testing.assert_array_equal(on_scan(odd), hook(9)[..., ::-1])
    assert check(cohort(np.rot90(hook(9)))) == []


def test_an_outlying_shape_is_named():
    assert "unlike the others" in prepared(cohort(ball(5, (28, 28, 28))))[1]


def test_row37_a_case_in_other_units_is_refused():
    with pytest.raises(InputError, match=r"odd: it is 99\d\.\d times larger.*in mm"):
        prepare(cohort(image_of(hook(1), spacing=(1000,) * 3), None))


@pytest.mark.parametrize("label", [["liver"], ["1"]])
def test_row11_one_name_under_different_values_is_one_structure(tmp_path, label):
    cases = []
    for seed, (liver, other) in enumerate([(1, 2), (1, 2), (2, 1)]):
        layer = liver * hook(seed) + other * ball(3, (28, 28, 28), (22, 22, 22))
        segments = [("Liver" if seed else "liver ", 0, liver), ("other", 0, other)]
        cases.append(
            Case(str(seed), None, save_segments(tmp_path / f"{seed}.seg.nrrd", [layer], segments))
        )
    result = prepare(cases, label=label)
    assert [(one.name, one.value) for one in result.structures] == [("Liver", 1)]
    for example in result.cases:
        np.testing.assert_array_equal(on_scan(example), hook(int(example.name)))


def test_row13_masks_with_different_foreground_values_are_one_structure():
    result = prepare(cohort(hook(9) * 255))
    assert [structure.value for structure in result.structures] == [1]
    assert len(result.cases) == 6 and "taken as one structure" in result.notes[0]


def test_row13_a_label_absent_from_one_case_names_the_case_and_its_labels():
    def two(seed):
        return hook(seed) + 2 * ball(3, (28, 28, 28), (22, 22, 22))

    for label in ([], ["1", "2"]):
        with pytest.raises(InputError, match=r"^odd: .*2'; it has 1\."):
            prepare(cohort(hook(9), others=two), label=label)


def test_row15_stray_voxels_are_dropped_and_reported():
    labels = hook(9)
    labels[26, 26, 25:27] = labels[0, 27, 27] = 1
    odd, notes = prepared(cohort(labels))
    np.testing.assert_array_equal(on_scan(odd), hook(9))
    assert "3 stray voxels" in notes


def test_row15_a_large_part_or_one_that_most_cases_have_survives():
    large = hook(9) + ball(3, (28, 28, 28), (23, 23, 23))
    np.testing.assert_array_equal(on_scan(prepared(cohort(large))[0]), large)

    def with_small_part(seed):
        array = hook(seed)
        array[24:26, 24:26, 23:26] = 1
        return array

    odd, _ = prepared(cohort(with_small_part(9), others=with_small_part))
    np.testing.assert_array_equal(on_scan(odd), with_small_part(9))


@pytest.mark.parametrize(
    "labels",
    [
        ball(9, (28,) * 3) - ball(8, (28,) * 3),
        np.pad(np.ones((1, 20, 20), np.uint8), ((9, 18), (4, 4), (4, 4))),
    ],
    ids=["shell", "sheet"],
)
def test_row16_row17_preparation_leaves_cavities_and_thin_parts_as_they_are(labels):
    np.testing.assert_array_equal(on_scan(prepared(cohort(labels))[0]), labels)


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_row39_gaps_between_drawn_slices_are_filled_and_reported(axis):
    def nested(seed):
        return ball(11 - seed / 9, (28, 28, 28)) + ball(7, (28, 28, 28))

    whole = nested(0)
    sparse = whole * (np.indices(whole.shape)[axis] % 3 == 0)
    odd, notes = prepared(cohort(sparse, others=nested))
    filled = on_scan(odd)
    assert dice(filled, whole) > 0.97 and dice(filled == 2, whole == 2) > 0.9
    np.testing.assert_array_equal(filled[sparse > 0], whole[sparse > 0])
    np.testing.assert_array_equal(ndimage.binary_fill_holes(filled), filled > 0)
    assert "gaps are filled" in notes


def test_row39_a_thin_oblique_structure_does_not_break_between_its_slices():
    rod = np.stack([ball(2, (28, 28), (2 + at, 14)) * (at <= 20) for at in range(28)])
    odd, _ = prepared(cohort(rod * (np.arange(28) % 5 == 0)[:, None, None].astype(np.uint8)))
    assert dice(on_scan(odd), rod) > 0.95


@pytest.mark.parametrize("count", [0, 1, 2])
def test_row33_too_few_cases_are_told_how_many_are_needed(count):
    with pytest.raises(InputError, match=f"at least 3 complete cases, and it has {count}"):
        prepare(cohort(count=count))


def test_row33_a_duplicate_is_named():
    assert "is a copy of c2" in prepared(cohort(hook(2)))[1]


def test_too_many_cases_are_refused_before_any_is_read():
    with pytest.raises(InputError, match="5,001 cases are past the limit"):
        prepare([Case("a", None, "absent.nrrd")] * (examples.MAX_CASES + 1))


def specimens(tmp_path, odd_points, odd_names=None, scan=None):
    names, random = list("abcdefgh"), np.random.default_rng(1)
    files = {f"c{at}": (POINTS + random.normal(0, 0.2, POINTS.shape), names) for at in range(6)}
    return [
        Case(case, scan, None, save_markups(tmp_path / f"{case}.mrk.json", *content))
        for case, content in (files | {"odd": (odd_points, odd_names or names)}).items()
    ]


def test_row19_unequal_counts_name_the_specimen_and_the_point(tmp_path):
    with pytest.raises(InputError, match=r"^odd: it has 7 landmarks where 8 .*missing: 'c'"):
        prepare(specimens(tmp_path, np.delete(POINTS, 2, axis=0), list("abdefgh")))


def test_row19_landmarks_in_another_order_are_matched_by_name(tmp_path):
    odd, notes = prepared(specimens(tmp_path, POINTS[::-1], list("hgfedcba")))
    np.testing.assert_array_equal(odd.landmarks, POINTS)
    assert notes == ""


def test_swapped_mirrored_or_misplaced_landmarks_are_named(tmp_path):
    assert "unlike" in prepared(specimens(tmp_path, POINTS[[1, 0, 2, 3, 4, 5, 6, 7]]))[1]
    assert "mirror image" in prepared(specimens(tmp_path, POINTS * [-1, 1, 1]))[1]
    with pytest.raises(InputError, match="odd: 8 of its landmarks lie outside its scan"):
        prepare(specimens(tmp_path, POINTS * [-1, -1, 1], scan=SCAN))


def test_names_that_belong_to_single_cases_are_not_kept(tmp_path):
    cases = [
        Case(
            name,
            None,
            save_segments(tmp_path / f"{name}.seg.nrrd", [hook(seed)], [(f"{name}-label", 0, 1)]),
            Landmarks(POINTS + seed, tuple(f"{name}-{at}" for at in range(8))),
        )
        for seed, name in enumerate(["alpha", "beta", "gamma"])
    ]
    result = prepare(cases)
    assert [structure.name for structure in result.structures] == ["Label 1"]
    assert result.landmark_names == tuple("12345678")


def test_row20_landmarks_on_a_single_oblique_slice_stay_on_their_labels():
    def case(seed):
        scan, labels = (
            image_of(a[5:6], (1, 2, 3), (4, 5, 6), OBLIQUE) for a in (noise((28,) * 3), hook(seed))
        )
        return Case(str(seed), scan, labels, Landmarks(itk_points(labels)[::9][:5], tuple("abcde")))

    for example in prepare([case(seed) for seed in range(3)]).cases:
        gaps = np.linalg.norm(our_points(example.labels)[:, None] - example.landmarks, axis=2)
        assert gaps.min(axis=0).max() < 1e-9


@pytest.mark.parametrize(("count", "label"), [(1, []), (2, []), (2, ["1", "2"]), (2, ["1+2"])])
def test_a_name_that_one_case_gives_to_nameless_labels_is_not_kept(tmp_path, count, label):
    def drawn(seed):
        return hook(seed) + (count > 1) * np.uint8(2) * ball(3, (28, 28, 28), (22, 22, 22))

    segments = [("Smith left", 0, 1), ("Smith right", 0, 2)][:count]
    named = save_segments(tmp_path / "odd.seg.nrrd", [drawn(9)], segments)
    result = prepare(cohort(named, count=2, others=drawn), label=label)
    expected = [f"Label {one}" for one in label or "12"[:count]]
    assert [structure.name for structure in result.structures] == expected
    assert len(result.cases) == 3


def test_an_atlas_with_too_many_structures_is_told_to_choose_some():
    atlas = image_of(np.kron(np.arange(1, 301).reshape(15, 20), np.ones((4, 4))).astype(np.int16))
    (problem,) = check([Case(name, None, atlas) for name in "abc"])
    assert problem.fatal and "300 structures" in problem.cause and "--label" in problem.remedy


def with_ball(seed):
    return hook(seed) + np.uint8(2) * ball(3, (28, 28, 28), (22, 22, 22))


@pytest.mark.parametrize("label", [[], ["1", "2"], ["1+2"]])
def test_a_name_that_only_one_persons_scans_share_is_not_kept(tmp_path, label):
    cases, segments = cohort(others=with_ball), [("Smith left", 0, 1), ("Smith right", 0, 2)]
    for seed in (7, 8):
        path = save_segments(tmp_path / f"{seed}.seg.nrrd", [with_ball(seed)], segments)
        cases.append(Case(str(seed), SCAN, path))
    result = prepare(cases, label=label)
    assert [one.name for one in result.structures] == [f"Label {one}" for one in label or "12"]
    assert len(result.cases) == 7


def test_merged_names_take_all_their_values_from_a_plain_label_map(tmp_path):
    segments = [("Body", 0, 1), ("Tail", 0, 2)]
    cases = [
        Case(str(at), None, save_segments(tmp_path / f"{at}.seg.nrrd", [with_ball(at)], segments))
        for at in range(3)
    ]
    structures = prepare(cases, label="Body+Tail").structures
    assert [(one.name, one.value) for one in structures] == [("Body+Tail", 1)]
    plain = with_ball(9) + np.uint8(3) * ball(2, (28, 28, 28), (3, 24, 24))
    found = read_labels(image_of(plain), structures=structures).volume.array
    np.testing.assert_array_equal(found, (plain == 1) | (plain == 2))


@pytest.mark.parametrize("mistake", [lambda p: p * [-1, -1, 1], lambda p: p + 500])
def test_without_scans_landmarks_must_lie_at_their_labels(mistake):
    def cases(change):
        shapes = [image_of(hook(seed)) for seed in range(3)]
        marks = [Landmarks(change(itk_points(one)[::97][:5]), tuple("abcde")) for one in shapes]
        return [Case(str(at), None, shapes[at], marks[at]) for at in range(3)]

    assert len(prepare(cases(lambda points: points + np.array([0, 0, 20]))).cases) == 3
    with pytest.raises(InputError, match=r"landmarks lie far from its labels.*RAS for LPS"):
        prepare(cases(mistake))
