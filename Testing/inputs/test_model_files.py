"""A model file is safe to share, and goes on loading."""

import zipfile
from pathlib import Path

import numpy as np
import pytest
import SimpleITK as sitk
from inputs.cases import dice_in_space
from inputs.user_files import save, save_markups
from numpy.lib.stride_tricks import sliding_window_view

from diffusion_priors import ShapePrior, WaveletPrior, load_model
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.markups import read_landmarks
from diffusion_priors.files.planes import points_in_space
from diffusion_priors.files.records import VERSION
from diffusion_priors.files.volumes import to_image
from diffusion_priors.models.examples import prepare
from diffusion_priors.models.groundwork import lay_groundwork
from diffusion_priors.models.loading import MODELS
from diffusion_priors.models.synthetic import make_case

FIXTURES = Path(__file__).parents[1] / "Fixtures"
PEOPLE = ["Abernathy", "Bielawski", "Castellanos", "Dimitriou", "Eskildsen", "Fujiwara"]
RUN = 12


@pytest.mark.parametrize("kind", MODELS)
@pytest.mark.parametrize("version", range(1, VERSION + 1))
def test_a_model_of_each_kind_and_format_still_gives_its_result(kind, version):
    folder = FIXTURES / f"format{version}"
    result = load_model(folder / f"{kind}.dprior").segment(folder / "scan.nrrd")
    expected = sitk.ReadImage(folder / f"{kind}.seg.nrrd")[:, :, 0]
    assert dice_in_space(result.labels, expected) > 0.97
    if kind == "wavelet":
        points = read_landmarks(folder / "wavelet.mrk.json").points[:, :2]
        assert np.linalg.norm(result.landmarks.points - points, axis=1).mean() < 0.5


@pytest.fixture(scope="module")
def private(tmp_path_factory):
    """A cohort with its people's names wherever users put them, and its groundwork."""
    folder = tmp_path_factory.mktemp("SecretWard")
    for seed, person in enumerate(PEOPLE):
        scan, labels, landmarks = make_case(seed, ndim=2, size=48)
        image, drawn = to_image(scan), to_image(labels.volume) > 0
        image.SetMetaData("PatientName", f"{person} SecretHeader")
        for key, text in {"Name": f"{person}-label", "Layer": "0", "LabelValue": "1"}.items():
            drawn.SetMetaData(f"Segment0_{key}", text)
        drawn.SetMetaData("Segment0_Tags", "Comment:SecretTag|")
        save(folder / f"{person}.nrrd", image)
        save(folder / f"{person}.seg.nrrd", drawn)
        names = [f"{person}-{at}" for at in range(5)]
        save_markups(folder / f"{person}.mrk.json", points_in_space(landmarks.points, None), names)
    examples = prepare(find_cases(folder, folder, folder))
    return examples, lay_groundwork(examples, effort=0.02)


def best_match(runs, arrays):
    """The highest correlation of any of the runs with any stretch of any array."""

    def standard(rows):
        rows = rows - rows.mean(axis=1, keepdims=True)
        return rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-12)

    values = np.nan_to_num(np.concatenate([array.ravel() for array in arrays]).astype(np.float32))
    return np.abs(standard(sliding_window_view(values, RUN)) @ standard(np.array(runs)).T).max()


def rough_runs(image):
    """The row and the column with the most noise and the least anatomy."""
    for rows in (image, image.T):
        runs = sliding_window_view(rows, RUN, axis=1).reshape(-1, RUN)
        runs = runs[(runs != 0).all(axis=1)]
        yield runs[(np.abs(np.diff(runs)).mean(axis=1) / runs.std(axis=1)).argmax()]


@pytest.mark.parametrize(
    "prior",
    [ShapePrior(), WaveletPrior(), WaveletPrior(search="patches")],
    ids=["shape", "wavelet", "patches"],
)
def test_a_model_holds_no_path_header_text_case_name_or_persons_scan(private, prior, tmp_path):
    examples, groundwork = private
    prior.fit_groundwork(groundwork).save(tmp_path / "model")
    with zipfile.ZipFile(tmp_path / "model") as archive:
        names = archive.namelist()
        content = b"".join(archive.read(name) for name in names).lower()
        arrays = [np.load(archive.open(name)) for name in names if name != "manifest.json"]
    assert b'"label 1"' in content
    for secret in ("secret", *PEOPLE):
        assert content.count(secret.lower().encode()) == 0

    scans = [example.scan().array for example in examples.cases]
    scans += [case.image for case in groundwork.cohort.cases]
    runs = [run for scan in scans for run in rough_runs(scan)]
    assert best_match(runs, [*arrays, (scans[-1] * 7 + 3).astype(np.float16)]) > 0.999
    assert best_match(runs, arrays) < 0.999
