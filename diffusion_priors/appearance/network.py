"""A small residual U-Net in NumPy, so that it runs in a stock Slicer."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ..geometry.volume import Array
from .convolution import convolve, input_gradient, kernel_gradient
from .layers import Triple, fold, spread

# Once it has freed a block this large, glibc reuses the layers' memory rather than handing it
# back to the system after each pass, which costs a seventh of the time.
np.empty(30_000_000, np.uint8)

Loss = Callable[[Array], Array]
"""From the outputs to the loss's gradient."""


@dataclass(frozen=True)
class Level:
    factors: tuple[int, ...]
    """By how much each axis shrinks on the way into this level."""
    down: int
    up: int
    """Residual convolutions before and after the visit to the next level."""


@dataclass(frozen=True, eq=False)
class Network:
    levels: tuple[Level, ...]
    weights: list[Array]
    """Kernel and bias of each convolution, in the order of their use."""

    @classmethod
    def random(
        cls,
        spacing: Array,
        plan: Sequence[tuple[int, int, int]],
        context: int,
        outputs: int,
        rng: np.random.Generator,
    ) -> "Network":
        """An untrained network; `plan` gives each level's width and its convolutions down and up.

        A thick axis is neither shrunk nor convolved until the others have grown to its size.
        """
        spacing = np.append(spacing, [np.inf] * (3 - len(spacing)))
        levels, taps = [], []
        for _, down, up in plan:
            factors = np.where(spacing < 1.7 * spacing.min(), 2, 1)
            spacing = spacing * factors
            levels.append(Level(tuple(factors.tolist()), down, up))
            taps.append(np.where(spacing < 2.2 * spacing.min(), 3, 1))
        weights: list[Array] = []

        def add(size: Sequence[int] | Array, inputs: int, width: int, gain: float) -> None:
            shape = (size[1], size[2], inputs, size[0], width)
            kernel = rng.normal(0, gain / np.sqrt(np.prod(shape[:4])), shape)
            weights.extend([kernel.astype(np.float32), np.zeros(width, np.float32)])

        def add_level(index: int) -> None:
            width, down, up = plan[index]
            for _ in range(down):
                add(taps[index], width, width, 0.7)
            if index + 1 < len(plan):
                folded = width * int(np.prod(levels[index + 1].factors))
                add((1, 1, 1), folded, plan[index + 1][0], 1.4)
                add_level(index + 1)
                add((1, 1, 1), plan[index + 1][0], folded, 0.5)
            for _ in range(up):
                add(taps[index], width, width, 0.5)

        block = int(np.prod(levels[0].factors))
        add(taps[0], block + context, plan[0][0], 1.4)
        add_level(0)
        add(taps[0], plan[0][0], (block + 1) * outputs, 0.1)
        return cls(tuple(levels), weights)

    @property
    def stride(self) -> Array:
        """Sizes that are multiples of this need no padding."""
        return np.asarray(np.prod([level.factors for level in self.levels], axis=0))

    def predict(self, image: Array, context: Array) -> Array:
        """Outputs (*shape, outputs) for an image and smooth `context` maps (*shape, context)."""
        padding = [(0, -size % step) for size, step in zip(image.shape, self.stride, strict=False)]
        context = np.pad(context, [*padding, (0, 0)], mode="edge")
        outputs, _ = self._run(np.pad(image, padding, mode="edge"), context, None)
        return outputs[tuple(slice(size) for size in image.shape)]

    def gradients(self, image: Array, context: Array, loss: Loss) -> list[Array]:
        """The loss's gradient for each weight. The shape is a multiple of `stride`."""
        found: list[Array] = []
        outputs, backward = self._run(image, context, found)
        backward(loss(outputs))
        return found[::-1]

    def _run(self, image: Array, context: Array, found: list[Array] | None) -> "_Step":
        shape, factors = (*image.shape, 1)[:3], self.levels[0].factors
        thinned = context.reshape(*shape, -1)[tuple(slice(None, None, f) for f in factors)]
        blocks = fold(image.reshape(*shape, 1), factors)
        inputs = np.concatenate([blocks, thinned], axis=-1)
        run = _Pass(self.levels, iter(self.weights), found)
        features, into_stem = run.layer(inputs, first=True)
        features, into_levels = run.level(features, 0)
        features, into_head = run.layer(features)
        features, into_gate = _gated(features, blocks)

        def backward(gradient: Array) -> Array:
            folded = fold(gradient.reshape(*shape, -1), factors)
            return into_stem(into_levels(into_head(into_gate(folded))))

        return spread(features, factors).reshape(*image.shape, -1), backward


_Step = tuple[Array, Callable[[Array], Array]]
"""A part's output, and the function that takes a gradient back through it."""


def _gated(features: Array, blocks: Array) -> _Step:
    """Each voxel's outputs: its own offsets, plus its intensity times its block's slopes.

    That lets a coarse level place a boundary on the voxel, as a local threshold would.
    """
    parts = features.reshape(*blocks.shape[:3], blocks.shape[3] + 1, -1)
    outputs = parts[..., :-1, :] + blocks[..., None] * parts[..., -1:, :]

    def backward(gradient: Array) -> Array:
        slopes = blocks[..., None, :] @ gradient.reshape(outputs.shape)
        return np.concatenate([gradient, slopes[..., 0, :]], axis=-1)

    return outputs.reshape(*blocks.shape[:3], -1), backward


@dataclass
class _Pass:
    levels: tuple[Level, ...]
    weights: Iterator[Array]
    found: list[Array] | None
    """Collects the weights' gradients, last first; None when only predicting."""

    def layer(self, features: Array, *, first: bool = False) -> _Step:
        kernel, bias, found = next(self.weights), next(self.weights), self.found
        active = features if first else np.maximum(features, 0)
        result = convolve(active, kernel)
        result += bias
        if found is None:
            return result, np.asarray  # Holds on to nothing, which keeps the memory low.

        def backward(gradient: Array) -> Array:
            rows = gradient.reshape(-1, len(bias))
            found.append(np.ones(len(rows), rows.dtype) @ rows)
            found.append(kernel_gradient(active, gradient, kernel.shape))
            return gradient if first else input_gradient(gradient, kernel) * (active > 0)

        return result, backward

    def level(self, features: Array, index: int) -> _Step:
        level = self.levels[index]
        parts: list[Callable[[Array], _Step]] = [self.layer] * level.down
        if index + 1 < len(self.levels):
            parts.append(lambda above: self.descend(above, index + 1))
        branches = []
        for part in parts + [self.layer] * level.up:
            change, branch = part(features)
            features = features + change
            branches.append(branch)

        def backward(gradient: Array) -> Array:
            for branch in reversed(branches):
                gradient = gradient + branch(gradient)
            return gradient

        return features, backward

    def descend(self, features: Array, index: int) -> _Step:
        factors: Triple = self.levels[index].factors
        features, into_down = self.layer(fold(features, factors))
        features, into_level = self.level(features, index)
        features, into_up = self.layer(features)

        def backward(gradient: Array) -> Array:
            return spread(into_down(into_level(into_up(fold(gradient, factors)))), factors)

        return spread(features, factors), backward
