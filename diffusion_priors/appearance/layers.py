"""The reshapes between a U-Net's levels, on (x, y, z, channels)."""

from ..geometry.volume import Array

Triple = tuple[int, ...]


def fold(features: Array, factors: Triple) -> Array:
    """Move each block of voxels into the channels of one."""
    (a, b, c), (x, y, z, channels) = factors, features.shape
    blocks = features.reshape(x // a, a, y // b, b, z // c, c * channels)
    return blocks.transpose(0, 2, 4, 1, 3, 5).reshape(x // a, y // b, z // c, -1)


def spread(features: Array, factors: Triple) -> Array:
    """The inverse of `fold`."""
    (a, b, c), (x, y, z, _) = factors, features.shape
    blocks = features.reshape(x, y, z, a, b, -1)
    return blocks.transpose(0, 3, 1, 4, 2, 5).reshape(x * a, y * b, z * c, -1)
