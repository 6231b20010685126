"""What a result must not depend on, and what a mutated file may do."""

import json
from functools import cache

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from inputs.cases import dice_in_space, images_of, moved
from inputs.user_files import save, save_markups, stored_as

from diffusion_priors import ShapePrior, WaveletPrior, load_model
from diffusion_priors.errors import InputError
from diffusion_priors.files.hints import read_hint
from diffusion_priors.files.markups import read_landmarks

POINTS = np.array([[1.5, -2.25, 3], [-4, 5, 6.125], [7, 8, -9]])
FCSV = (
    "# Markups fiducial file version = 5.6\n# CoordinateSystem = RAS\n"
    "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"
) + "".join(f"n,{-x},{-y},{z},0,0,0,1,1,1,0,p,,,2,0\n" for x, y, z in POINTS)
JSON_VALUES = st.recursive(
    st.none() | st.booleans() | st.floats() | st.integers() | st.text(max_size=3),
    lambda inner: (
        st.lists(inner, max_size=4) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=4,
)


def seeded(examples):
    return settings(max_examples=examples, derandomize=True, deadline=None, database=None)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("properties")


@cache
def clean_result(model):
    return model.segment(images_of(200)[0])


@seeded(10)
@given(
    order=st.permutations(range(3)),
    flips=st.tuples(*[st.booleans()] * 3),
    shift=st.tuples(*[st.floats(-500, 500)] * 3),
    scale=st.sampled_from([1, 1e-3, 0.37, 1e3]),
    suffix=st.sampled_from([".nrrd", ".nii", ".nii.gz", ".mha"]),
)
def test_row02_a_result_depends_on_no_axis_order_direction_origin_scale_or_format(
    model, unseen, folder, order, flips, shift, scale, suffix
):
    scan = moved(stored_as(unseen[0], order, flips), shift=np.array(shift)) * scale
    result, clean = model.segment(save(folder / f"scan{suffix}", scan)), clean_result(model)
    assert dice_in_space(moved(result.labels, shift=-np.array(shift)), clean.labels) > 0.99
    assert result.quality == pytest.approx(clean.quality, abs=0.005)


@cache
def trained(Prior, order, folder):
    scans, labels = zip(*(images_of(seed, ndim=2) for seed in order), strict=True)
    path = folder / f"{Prior.kind}{order}.dprior"
    Prior(effort=0.01).fit(scans, labels).save(path)
    return path


@pytest.mark.parametrize("Prior", [ShapePrior, WaveletPrior])
@seeded(3)
@given(order=st.permutations(range(5)))
def test_a_model_file_does_not_depend_on_the_order_of_its_cases(folder, Prior, order):
    shuffled, plain = (trained(Prior, tuple(each), folder) for each in (order, range(5)))
    assert shuffled.read_bytes() == plain.read_bytes()


@pytest.mark.parametrize("Prior", [ShapePrior, WaveletPrior])
@seeded(3)
@given(
    forms=st.lists(
        st.tuples(st.permutations(range(2)), st.tuples(st.booleans(), st.booleans())),
        min_size=6,
        max_size=6,
    )
)
def test_a_shape_model_does_not_depend_on_how_its_labels_were_stored(Prior, forms):
    *labels, unseen = (images_of(seed, ndim=2, size=48)[1] for seed in range(7))
    stored = [stored_as(image, *form) for image, form in zip(labels, forms, strict=True)]
    first, second = (Prior().fit(None, each).repair(unseen).labels for each in (labels, stored))
    assert dice_in_space(first, second) > 0.98


@pytest.mark.parametrize("Prior", [ShapePrior, WaveletPrior])
@seeded(40)
@given(place=st.floats(0, 1, exclude_max=True), bits=st.integers(0, 255))
def test_a_mutated_model_file_gives_a_clear_error_or_the_same_model(folder, Prior, place, bits):
    original = trained(Prior, tuple(range(5)), folder).read_bytes()
    content = bytearray(original)
    content[int(place * len(content))] ^= bits
    (path := folder / "mutated.dprior").write_bytes(content)
    try:
        load_model(path).save(path, overwrite=True)
    except InputError as error:
        assert bits and str(error).startswith(f"{path}: ")
    else:
        assert path.read_bytes() == original


def points_or_none(path):
    try:
        return read_landmarks(path).points
    except InputError as error:
        assert str(error).startswith(str(path))
        return None


@seeded(300)
@given(
    at=st.integers(0, len(FCSV) - 1),
    new=st.sampled_from(["", *',;"#= \r\n\0x-é']),
    cut=st.booleans(),
)
@example(at=FCSV.index("\nn,"), new="", cut=False)
def test_a_mutated_fcsv_gives_a_clear_error_or_the_points_that_it_still_states(
    folder, at, new, cut
):
    text = FCSV[:at] + ("" if cut else new + FCSV[at + 1 :])
    (folder / "mutated.fcsv").write_bytes(text.encode())
    if (points := points_or_none(folder / "mutated.fcsv")) is not None:
        # Only the edited line, or what a cut or a '#' removed, may differ.
        kept = [point for point in POINTS.tolist() if point in points.tolist()]
        assert len(kept) >= len(points) - (not cut)
        assert cut or len(points) >= len(POINTS) - (new == "#")


@seeded(200)
@given(
    key=st.sampled_from(
        [
            "type",
            "coordinateSystem",
            "coordinateUnits",
            "controlPoints",
            "label",
            "position",
            "positionStatus",
        ]
    ),
    value=JSON_VALUES,
)
def test_a_mutated_json_gives_a_clear_error_or_the_points_that_it_still_states(folder, key, value):
    path = save_markups(folder / "mutated.mrk.json", POINTS, coordinateUnits="mm")
    content = json.loads(path.read_text())
    markup = content["markups"][0]
    (markup if key in markup else markup["controlPoints"][0])[key] = value
    path.write_text(json.dumps(content))
    if (points := points_or_none(path)) is not None:
        stated = [value if key == "position" else POINTS[0], *POINTS[1:]]
        np.testing.assert_array_equal(points, np.array(stated, float))
        np.testing.assert_array_equal(read_hint(path), points)
