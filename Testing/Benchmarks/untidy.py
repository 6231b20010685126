"""Damage a scan, or make a tidy, skull-stripped brain scan more like a real one.

Each of the PERTURBATIONS takes and returns (scan, labels) as SimpleITK images on one grid. The
scan comes back as float32, and the labels are right for it.
"""

import numpy as np
import SimpleITK as sitk
from scipy import ndimage


def bias_field(scan, labels, seed=0):
    """A smooth gain that runs from 0.7 to 1.3 within the brain."""
    values, random = _values(scan), np.random.default_rng(seed)
    axes = np.meshgrid(*(np.linspace(-1, 1, n) for n in values.shape), indexing="ij", sparse=True)
    field = sum(
        random.normal() * axis + random.normal() * (axis**2 + axis * axes[index - 1]) / 2
        for index, axis in enumerate(axes)
    )
    brain = field[values > 0]
    return _like(scan, values * np.interp(field, [brain.min(), brain.max()], [0.7, 1.3])), labels


def contrast_curve(scan, labels, seed=0):
    """A gamma of 0.6 for even seeds, and of 1 / 0.6 for odd ones."""
    values = np.maximum(_values(scan), 0)
    white = _white(values)
    return _like(scan, white * (values / white) ** (1 / 0.6 if seed % 2 else 0.6)), labels


def skull_and_neck(scan, labels, seed=0):
    """Fluid, bone, marrow and bright scalp round the brain, over a neck, on a larger grid."""
    downward = -np.reshape(scan.GetDirection(), (3, 3))[2]
    low, high = (
        np.ceil(np.where(sign * downward > 0.7, 80, 20) / scan.GetSpacing()).astype(int).tolist()
        for sign in (-1, 1)
    )
    scan, labels = (sitk.ConstantPad(image, low, high) for image in (scan, labels))
    values, random = _values(scan), np.random.default_rng(seed)
    brain = ndimage.binary_fill_holes(values > 0)
    spacing = np.array(scan.GetSpacing()[::-1])
    # Smoothed, since a skull does not follow the sulci.
    outside = ndimage.gaussian_filter(ndimage.distance_transform_edt(~brain, spacing), 3 / spacing)
    head = np.interp(
        outside, [2, 4, 5, 7, 9, 11, 14, 16], [0.2, 0.05, 0.05, 0.5, 0.05, 1.4, 1.1, 0]
    )

    places = sitk.PhysicalPointSource(
        sitk.sitkVectorFloat32,
        scan.GetSize(),
        scan.GetOrigin(),
        scan.GetSpacing(),
        scan.GetDirection(),
    )
    x, y, z = np.moveaxis(sitk.GetArrayFromImage(places), -1, 0)
    x, y, z = x - x[brain].mean(), y - y[brain].mean(), z - z[brain].mean()
    radius = np.hypot(x / 55, y / 65)
    neck = np.interp(radius, [0.8, 0.88, 0.97, 1], [0.55, 1.3, 1.2, 0])
    spine = np.hypot(x, y - 10)
    bone = np.where(z % 18 < 5, 0.25, 0.8)
    neck = np.select([spine < 6, spine < 10, spine < 20], [0.75, 0.15, bone], neck)
    head = np.where((z < -20) & (outside > 10) & (radius < 1), neck, head)

    texture = ndimage.gaussian_filter(random.standard_normal(values.shape, np.float32), 3 / spacing)
    head = head * (1 + 0.15 * texture / texture.std()) + random.normal(0, 0.02, values.shape)
    return _like(scan, np.where(brain, values, _white(values) * np.abs(head))), labels


def turn_and_shift(scan, labels, seed=0):
    """The head turned by 20 degrees about a random axis, and moved 25 mm in the field of view."""
    axis, shift = (v / np.linalg.norm(v) for v in np.random.default_rng(seed).normal(size=(2, 3)))
    centre = scan.TransformContinuousIndexToPhysicalPoint([(n - 1) / 2 for n in scan.GetSize()])
    move = sitk.VersorRigid3DTransform(axis.tolist(), np.radians(20), (25 * shift).tolist(), centre)
    return (
        sitk.Resample(scan, move, sitk.sitkLinear, 0, sitk.sitkFloat32),
        sitk.Resample(labels, move, sitk.sitkNearestNeighbor),
    )


PERTURBATIONS = {
    change.__name__: change
    for change in (bias_field, contrast_curve, skull_and_neck, turn_and_shift)
}


def damaged(scan, structure, share, seed):
    """A dark, grey or bright ball over this share of the structure, and noise of 10%."""
    values, random = _values(scan), np.random.default_rng(seed)
    dark, bright = np.percentile(values[values != 0], [2, 98])
    elsewhere = np.ones(values.shape, bool)
    elsewhere[tuple(random.choice(np.argwhere(structure)))] = False
    distances = ndimage.distance_transform_edt(elsewhere, scan.GetSpacing()[::-1])
    ball = distances < np.quantile(distances[structure], share)
    values[ball] = random.choice(np.linspace(dark, bright, 3))
    return _like(scan, values + (bright - dark) / 10 * random.standard_normal(values.shape))


def _values(scan):
    return sitk.GetArrayFromImage(scan).astype(np.float32)


def _white(values):
    return np.percentile(values[values > 0], 99)


def _like(scan, values):
    image = sitk.GetImageFromArray(values.astype(np.float32))
    image.CopyInformation(scan)
    return image
