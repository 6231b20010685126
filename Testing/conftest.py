"""Small synthetic cohorts and models that the suites share."""

import os

# As in the command line and its workers. Tests run side by side, where more threads only contend.
os.environ["OPENBLAS_NUM_THREADS"] = "1"

import pytest

from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.models.examples import prepare
from diffusion_priors.models.groundwork import lay_groundwork
from diffusion_priors.models.loading import MODELS
from diffusion_priors.models.synthetic import write_cohort


def cohort(folder, **options):
    write_cohort(folder / "train", range(12), **options)
    write_cohort(folder / "test", range(100, 104), **options)
    return folder


@pytest.fixture(scope="session")
def cohort_2d(tmp_path_factory):
    return cohort(tmp_path_factory.mktemp("cohort_2d"), ndim=2, size=48)


@pytest.fixture(scope="session")
def cohort_3d(tmp_path_factory):
    return cohort(tmp_path_factory.mktemp("cohort_3d"))


@pytest.fixture(scope="session")
def groundwork_3d(cohort_3d):
    cases = find_cases(cohort_3d / "train/images", cohort_3d / "train/labels")
    return lay_groundwork(prepare(cases), effort=0.2)


def model_file(kind, groundwork, tmp_path_factory):
    path = tmp_path_factory.mktemp("models") / f"{kind}.dprior"
    MODELS[kind](effort=0.2).fit_groundwork(groundwork).save(path)
    return path


@pytest.fixture(scope="session")
def shape_model_file(groundwork_3d, tmp_path_factory):
    return model_file("shape", groundwork_3d, tmp_path_factory)


@pytest.fixture(scope="session")
def wavelet_model_file(groundwork_3d, tmp_path_factory):
    return model_file("wavelet", groundwork_3d, tmp_path_factory)
