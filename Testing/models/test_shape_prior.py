from itertools import pairwise

import numpy as np
import pytest
from manifold.figures import ball, centred_grid, dice, rod
from scipy.spatial.distance import cdist

from diffusion_priors import InputError, ShapePrior
from diffusion_priors.geometry.volume import Volume
from diffusion_priors.models.synthetic import make_case

GRID = centred_grid(2, 64)


def labels_of(length):
    shape = np.minimum(ball(GRID, 9, (-8, 0)), rod(GRID, 0.5, length, 4))
    return Volume((shape < 0).astype(np.uint8), GRID.affine)


@pytest.fixture(scope="module")
def model():
    return ShapePrior().fit(None, [labels_of(length) for length in range(8, 24, 2)])


def mask_of(result):
    return result.label_map.volume.array > 0


def test_the_first_coordinate_follows_the_one_thing_that_varies(model):
    firsts = [model.describe(labels_of(length)).coordinates[0] for length in (9, 13, 17, 21)]
    assert abs(np.sign(np.diff(firsts)).sum()) == 3


def test_each_training_shape_is_described_by_its_own_coordinates():
    shapes = [make_case(seed, ndim=2, size=64)[1] for seed in range(8)]
    model = ShapePrior().fit(None, shapes)
    found = [model.describe(shape).coordinates for shape in shapes]
    assert sorted(cdist(found, model.embedding).argmin(axis=1)) == list(range(8))


def test_a_morph_runs_from_one_cases_shape_to_the_others_in_even_steps(model):
    first, last = model.embedding[:, 0].argmin(), model.embedding[:, 0].argmax()
    steps = [model.morph(first, last, share) for share in np.linspace(0, 1, 5)]
    for step, case in ((steps[0], first), (steps[-1], last)):
        assert step.coordinates == pytest.approx(model.embedding[case], abs=1e-5)
        assert dice(mask_of(step), mask_of(model.shape_at(model.embedding[case]))) > 0.995
    assert (np.diff([step.coordinates[0] for step in steps]) > 0).all()
    changes = [np.linalg.norm(one.fit.fields - other.fit.fields) for one, other in pairwise(steps)]
    assert min(changes) > 0.5 * max(changes)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda model: model.morph(0, 8, 0.5), "from 0 to 7"),
        (lambda model: model.morph(0, 1, 1.5), "share from 0 to 1"),
        (lambda model: model.shape_at(np.zeros(40)), "Give a number for each"),
        (lambda model: ShapePrior(image_term="snake"), "Choose one of learned"),
        (lambda model: ShapePrior(neighbours=0), "above 0"),
    ],
)
def test_a_bad_call_names_its_cause(model, call, cause):
    with pytest.raises(InputError, match=cause):
        call(model)


def test_landmarks_alone_are_refused(cohort_2d):
    with pytest.raises(InputError, match="learns from label maps"):
        ShapePrior().fit(None, None, cohort_2d / "train/landmarks")
