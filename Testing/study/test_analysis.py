import shutil

import numpy as np
import pytest
import SimpleITK as sitk
from Harness.fixtures import scene  # noqa: F401
from scipy import stats
from scipy.spatial.transform import Rotation
from study.batches import files_in, rows_in
from vtkmodules.util.numpy_support import vtk_to_numpy
from vtkmodules.vtkIOLegacy import vtkPolyDataReader

from diffusion_priors import ShapePrior, WaveletPrior
from diffusion_priors.cli.main import main
from diffusion_priors.errors import InputError
from diffusion_priors.files.markups import read_landmarks, write_landmarks
from diffusion_priors.files.meshes import read_surface
from diffusion_priors.files.tables import write_table
from diffusion_priors.geometry.anatomy import Landmarks
from diffusion_priors.study import analysis
from diffusion_priors.study.analysis import analyze
from diffusion_priors.study.analysis_inputs import gather
from diffusion_priors.study.sheet import Row

NAMES = tuple("abcdefghijkl")
SKULL = np.random.default_rng(0).normal(0, 20, (len(NAMES), 3))
MOVED = 4


def map_in(path):
    reader = vtkPolyDataReader()
    reader.SetFileName(str(path))
    reader.Update()
    mesh = reader.GetOutput()
    data = mesh.GetPointData()
    arrays = {data.GetArrayName(at): data.GetArray(at) for at in range(data.GetNumberOfArrays())}
    arrays["points"] = mesh.GetPoints().GetData()
    return {name: vtk_to_numpy(array) for name, array in arrays.items()}


def egg(seed, bump):
    """A lopsided ellipsoid, with or without a bump 3 mm high on top."""
    z, y, x = 1.25 * (np.indices((24, 26, 36)).T - (10, 13, 18)).T
    a, b, c = np.array([16, 10, 7]) * np.random.default_rng(seed).uniform(0.95, 1.05, 3)
    mask = (x / a) ** 2 + ((y - x**2 / 60) / (b + x / 5)) ** 2 + (z / c) ** 2 < 1
    mask |= bump & (x**2 + y**2 + (z - c + 1) ** 2 < 4**2)
    image = sitk.GetImageFromArray(mask.astype(np.uint8))
    image.SetSpacing([1.25] * 3)
    image.SetOrigin([10.0 * seed, 0, 0])
    return image


@pytest.fixture(scope="module")
def bumps(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bumps é")
    (folder / "labels").mkdir()
    for seed in range(16):
        sitk.WriteImage(egg(seed, bool(seed % 2)), folder / f"labels/{seed:03}_seg.nrrd")
    rows = [(f"{seed:03}", ("absent", "bump")[seed % 2]) for seed in reversed(range(16))]
    write_table(folder / "groups.csv", ["case", "kind"], rows)
    call = [folder / "labels", "--table", folder / "groups.csv", "--by", "kind"]
    assert main(["analyze", *map(str, call), "-o", str(folder / "out")]) == 0
    return folder


def skulls(folder, changes, sizes=None, names=None):
    """Landmarks in any pose, one of which is moved by each case's change in mm."""
    random = np.random.default_rng(1)
    names = names or [f"s{at:02}" for at in range(len(changes))]
    for at, (name, change) in enumerate(zip(names, changes, strict=True)):
        points = SKULL + random.normal(0, 0.5, SKULL.shape)
        points[MOVED, 0] += change
        points = Rotation.from_rotvec(random.normal(size=3)).apply(points)
        points = points * (1 if sizes is None else sizes[at]) + random.normal(0, 50, 3)
        write_landmarks(folder / "points" / f"{name}.mrk.json", Landmarks(points, NAMES))
    return folder / "points"


def table(folder, **columns):
    count = len(next(iter(columns.values())))
    columns = {"case": [f"s{at:02}" for at in range(count)]} | columns
    write_table(folder / "table.csv", list(columns), zip(*columns.values(), strict=True))
    return folder / "table.csv"


def test_a_bump_is_found_in_its_place_and_at_its_height(bumps):
    found = map_in(bumps / "out/map_with_size.vtk")
    peak = found["difference_mm"].argmax()
    assert found["difference_mm"][peak] == pytest.approx(3, abs=0.8)
    assert found["p_corrected"][peak] < 0.01
    raised = found["points"][found["significant_mm"] > 0.5]
    assert np.linalg.norm(raised - (0, -1, 8), axis=1).max() < 7
    assert min(float(row["p_corrected"]) for row in rows_in(bumps / "out/tests_modes.csv")) < 0.01


def test_meshes_correspond_and_keep_each_cases_volume(bumps):
    sizes = rows_in(bumps / "out/sizes.csv")
    meshes = [map_in(bumps / f"out/meshes/{row['case']}.vtk")["points"] for row in sizes]
    for seed, row in enumerate(sizes):
        volume = sitk.GetArrayFromImage(egg(seed, bool(seed % 2))).sum() * 1.25**3
        assert float(row["volume_mm3 (Label 1)"]) == pytest.approx(volume)
        mesh = read_surface(bumps / f"out/meshes/{row['case']}.vtk")
        assert mesh.volume == pytest.approx(volume, rel=0.05)
    mean = map_in(bumps / "out/means_with_size/2_bump.vtk")["points"]
    assert mean == pytest.approx(np.mean(meshes[1::2], axis=0), abs=1e-3)


def test_surfaces_give_the_sizes_of_their_label_maps(bumps):
    found = analyze(sorted((bumps / "out/meshes").iterdir())[:3]).shapes.volumes[:, 0]
    expected = [float(row["volume_mm3 (Label 1)"]) for row in rows_in(bumps / "out/sizes.csv")]
    assert found == pytest.approx(expected[:3], rel=0.05)


def test_a_map_opens_in_slicer_as_a_model_with_its_scalars(bumps, scene):  # noqa: F811
    import slicer

    path = bumps / "out/map_without_size.vtk"
    mesh, written = slicer.modules.models.logic().AddModel(str(path)).GetPolyData(), map_in(path)
    assert vtk_to_numpy(mesh.GetPoints().GetData()) == pytest.approx(
        written["points"] * (-1, -1, 1)
    )
    for name in ("difference_mm", "p_corrected"):
        assert vtk_to_numpy(mesh.GetPointData().GetArray(name)) == pytest.approx(written[name])


def test_a_change_of_size_alone_shows_only_with_size(tmp_path):
    groups, sizes = ["a", "b"] * 10, np.tile([1, 1.1], 10)
    found = analyze(skulls(tmp_path, [0] * 20, sizes), table=table(tmp_path, group=groups))
    assert found.comparison.shape["with size"].overall.p[0] < 0.001
    assert found.comparison.shape["without size"].overall.p[0] > 0.05
    measured = found.shapes.sizes["centroid_size_mm"]
    assert measured == pytest.approx(sizes * np.linalg.norm(SKULL - SKULL.mean(axis=0)), rel=0.02)
    expected = stats.f_oneway(measured[::2], measured[1::2]).statistic
    assert found.comparison.sizes.f[0] == pytest.approx(expected)


def test_a_covariate_takes_away_the_difference_that_it_explains(tmp_path):
    ages = np.arange(24.0)
    path = table(tmp_path, group=np.where(ages < 12, "young", "old").tolist(), age=ages)
    folder = skulls(tmp_path, ages / 3)
    plain, adjusted, by_age = (
        analyze(folder, table=path, permutations=999, **options).comparison.shape["with size"]
        for options in ({}, {"covariates": ["age"]}, {"by": "age"})
    )
    assert plain.points.p_corrected[MOVED] < 0.01 < 0.05 < adjusted.points.p[MOVED]
    assert by_age.points.ranking[0] == MOVED
    assert by_age.difference_mm[MOVED] == pytest.approx(ages.std(ddof=1) / 3, rel=0.25)


def test_a_change_within_people_is_found_despite_their_differences(tmp_path):
    people, later = np.arange(20) // 2, np.arange(20) % 2
    folder = skulls(tmp_path, 4.0 * people + 2 * later)
    path = table(tmp_path, group=later, person=people)
    paired, unpaired = (
        analyze(folder, table=path, subject=subject).comparison.shape["with size"].points
        for subject in ("person", None)
    )
    assert paired.p[MOVED] < 0.01 < 0.05 < unpaired.p[MOVED]


def test_three_groups_get_a_mean_each_and_names_stay_text(tmp_path):
    groups = ["<script>", "=1+1", "a/b $^$"] * 4
    names = ["=2+2", *(f"s{at:02}" for at in range(1, 12))]
    folder = skulls(tmp_path, [0, 8, 16] * 4, names=names)
    analyze(folder, tmp_path / "out", table=table(tmp_path, case=names, group=groups))
    means = [read_landmarks(path) for path in sorted((tmp_path / "out/means_with_size").iterdir())]
    steps = np.linalg.norm(np.diff([mean.points[MOVED] for mean in means], axis=0), axis=1)
    assert steps == pytest.approx([8, 8], rel=0.3)  # Alignment spreads some over the others.
    beads = map_in(tmp_path / "out/map_with_size.vtk")
    assert beads["difference_mm"].argmax() // 6 == MOVED
    assert read_surface(tmp_path / "out/map_with_size.vtk").volume > 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
    assert rows_in(tmp_path / "out/coordinates.csv")[0]["case"] == "'=2+2"


def test_a_rerun_replaces_only_its_own_files_and_takes_none_for_a_case(tmp_path):
    folder = skulls(tmp_path, [0] * 6)
    path, output = table(tmp_path, group=["a", "b"] * 3), folder / "analysis"
    first = analyze(folder, output, table=path)
    assert "cannot fall below about 0.1" in " ".join(first.notes)
    assert analyze(folder, output).shapes.cases == first.shapes.cases
    assert not (output / "tests.csv").exists()
    (output / "sizes.csv").write_text("mine")
    with pytest.raises(InputError, match=r"sizes\.csv.*--overwrite"):
        analyze(folder, output)
    with pytest.raises(InputError, match="holds the inputs"):
        analyze(folder, folder)
    assert (output / "sizes.csv").read_text() == "mine"


@pytest.mark.parametrize("as_files", [False, True])
def test_a_batch_gives_one_case_each_without_the_excluded_and_failed(tmp_path, cohort_2d, as_files):
    for kind in ("labels", "landmarks"):
        shutil.copytree(cohort_2d / "test" / kind, tmp_path, dirs_exist_ok=True)
    statuses = ["corrected", "Excluded", "flagged", "failed"]
    rows = [Row(f"case10{at}", "Body", 1, 1, 1, status, "") for at, status in enumerate(statuses)]
    write_table(tmp_path / "results.csv", Row._fields, rows)
    inputs = sorted(tmp_path.iterdir()) if as_files else tmp_path
    cases, notes = gather(inputs)
    assert [case.labels.name for case in cases] == ["case100.seg.nrrd", "case102.seg.nrrd"]
    assert [note.rpartition(" ")[2] for note in notes] == ["case103.", "case101.", "case102."]
    cases, _ = gather(inputs, landmarks_first=True)
    assert [case.landmarks.name for case in cases] == ["case100.mrk.json", "case102.mrk.json"]


@pytest.mark.parametrize(("kind", "first"), [(ShapePrior, "diffusion_1"), (WaveletPrior, "mode_0")])
def test_a_given_model_supplies_the_coordinates(tmp_path, cohort_2d, kind, first):
    model = kind().fit(None, cohort_2d / "train/labels")
    model.save(tmp_path / "model.dprior")
    groups = table(tmp_path, case=[f"case10{at}" for at in range(4)], group=list("abab"))
    labels = cohort_2d / "test/labels"
    analyze(labels, tmp_path / "out", model=tmp_path / "model.dprior", table=groups)
    row = rows_in(tmp_path / "out/coordinates.csv")[1]
    assert list(row)[1].startswith(first)
    expected = model.describe(labels / "case101.seg.nrrd").coordinates
    found = np.array(list(row.values())[1:], float)
    assert np.linalg.norm(found - expected) < 0.1 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("columns", "options", "cause"),
    [
        ({"group": ["a"] * 6}, {}, "two or more different values"),
        ({"group": ["a", "b", "a", "b", "a", "b."]}, {}, "line 7: it is the only case"),
        ({"group": list("ababab")}, {"by": "sex"}, "no column named 'sex'"),
        ({"group": list("aaabbb")}, {"subject": "group"}, "too few"),
    ],
)
def test_a_table_that_cannot_be_tested_is_refused_before_any_work(
    tmp_path, columns, options, cause
):
    folder, path = skulls(tmp_path, [0] * 6), table(tmp_path, **columns)
    with pytest.raises(InputError, match=cause):
        analyze(folder, tmp_path / "out", table=path, **options)
    assert not (tmp_path / "out").exists()


def test_inputs_are_never_replaced_even_with_overwrite(tmp_path):
    meshes = skulls(tmp_path, [0] * 6).rename(tmp_path / "meshes")
    groups = table(tmp_path / "out", group=["a", "b"] * 3).rename(tmp_path / "out/sizes.csv")
    before = files_in(tmp_path)
    for output in (tmp_path, tmp_path / "out"):
        with pytest.raises(InputError, match="would replace the input"):
            analyze(meshes, output, table=groups, overwrite=True)
    assert files_in(tmp_path) == before


def test_any_edited_file_is_refused_before_the_work(tmp_path, monkeypatch):
    folder, path = skulls(tmp_path, [0] * 6), table(tmp_path, group=["a", "b/c"] * 3)
    analyze(folder, tmp_path / "out", table=path, permutations=19)
    monkeypatch.setattr(analysis, "prepare", lambda *_, **__: pytest.fail("The work began."))
    for name, content in files_in(tmp_path / "out").items():
        if not name.startswith("."):
            (tmp_path / "out" / name).write_text("mine")
            with pytest.raises(InputError, match="--overwrite"):
                analyze(folder, tmp_path / "out", table=path)
            (tmp_path / "out" / name).write_bytes(content)
