import numpy as np
import pytest
from scipy import ndimage

from diffusion_priors.appearance.convolution import convolve, kernel_gradient
from diffusion_priors.appearance.layers import fold, spread
from diffusion_priors.appearance.network import Network


@pytest.mark.parametrize("taps", [(3, 3, 3), (3, 3, 1), (1, 3, 3), (1, 1, 1)])
@pytest.mark.parametrize("shape", [(5, 6, 7), (1, 9, 1), (13, 8, 2), (70, 41, 30)])
def test_convolution_agrees_with_scipy(taps, shape):
    rng = np.random.default_rng(0)
    features = rng.normal(size=(*shape, 2))
    kernel = rng.normal(size=(taps[1], taps[2], 2, taps[0], 3))
    for output in range(3):
        expected = sum(
            ndimage.correlate(
                features[..., c], kernel[:, :, c, :, output].transpose(2, 0, 1), mode="constant"
            )
            for c in range(2)
        )
        np.testing.assert_allclose(convolve(features, kernel)[..., output], expected, atol=1e-10)
        single = convolve(features.astype(np.float32), kernel.astype(np.float32))
        np.testing.assert_allclose(single[..., output], expected, atol=3e-4)


def test_the_kernels_gradient_is_the_adjoint_over_several_slabs():
    rng = np.random.default_rng(0)
    features, gradient = rng.normal(size=(2, 70, 41, 30, 2))
    kernel = rng.normal(size=(3, 3, 2, 3, 2))
    expected = np.vdot(convolve(features, kernel), gradient)
    assert np.vdot(kernel_gradient(features, gradient, kernel.shape), kernel) == pytest.approx(
        expected
    )


def test_spread_undoes_fold():
    features = np.arange(4 * 6 * 3 * 2).reshape(4, 6, 3, 2)
    np.testing.assert_array_equal(spread(fold(features, (2, 2, 1)), (2, 2, 1)), features)


@pytest.mark.parametrize("spacing", [(1, 1, 1), (1, 1, 6), (1, 1)])
def test_gradients_agree_with_finite_differences(spacing):
    rng = np.random.default_rng(1)
    plan = [(4, 1, 1), (5, 1, 1), (6, 1, 0)]
    network = Network.random(np.array(spacing, float), plan, 2, 3, rng)
    network = Network(network.levels, [w + rng.normal(0, 0.01, w.shape) for w in network.weights])
    shape = (8, 16, 8)[: len(spacing)]
    image, context = rng.normal(size=shape), rng.normal(size=(*shape, 2))
    gradients = network.gradients(image, context, lambda outputs: outputs)
    for weight, gradient in zip(network.weights, gradients, strict=True):
        step = 1e-7 * rng.normal(size=weight.shape)
        losses = []
        for change in (step, -2 * step):
            weight += change
            losses.append(np.square(network.predict(image, context)).sum() / 2)
        weight += step
        assert (losses[0] - losses[1]) / 2 == pytest.approx(np.vdot(gradient, step), rel=1e-3)
