"""Trained models, and a case that they have not seen."""

import pytest
from inputs.cases import images_of

from diffusion_priors import ShapePrior, load_model


@pytest.fixture(scope="session")
def shape_model(shape_model_file):
    return load_model(shape_model_file)


@pytest.fixture(scope="session")
def wavelet_model(wavelet_model_file):
    return load_model(wavelet_model_file)


@pytest.fixture(scope="session", params=["shape", "wavelet"])
def model(request):
    return request.getfixturevalue(f"{request.param}_model")


@pytest.fixture(scope="session")
def flat_model(cohort_2d):
    return ShapePrior(effort=0.1).fit(cohort_2d / "train/images", cohort_2d / "train/labels")


@pytest.fixture(scope="session")
def unseen():
    """A scan and its true labels, as SimpleITK images."""
    return images_of(200)
