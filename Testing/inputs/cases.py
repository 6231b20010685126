"""Synthetic cases as SimpleITK images, and scores that leave the placing to SimpleITK."""

import numpy as np
import SimpleITK as sitk

from diffusion_priors.files.volumes import to_image
from diffusion_priors.models.synthetic import make_case


def images_of(seed, **options):
    scan, labels, _ = make_case(seed, **options)
    return to_image(scan), to_image(labels.volume)


def dice_in_space(labels, reference):
    """The Dice of all labels on the reference's grid. A voxel counts only with the right label."""
    resampled = sitk.Resample(labels, reference, interpolator=sitk.sitkNearestNeighbor)
    found, truth = sitk.GetArrayFromImage(resampled), sitk.GetArrayFromImage(reference)
    agreed = np.count_nonzero((found == truth) & (truth > 0))
    return 2 * agreed / (np.count_nonzero(found) + np.count_nonzero(truth))


def with_voxels(image, array):
    changed = sitk.GetImageFromArray(array)
    changed.CopyInformation(image)
    return changed


def moved(image, linear=None, shift=0.0, scale=1.0):
    """The same voxels under a header that turns, shifts or scales them."""
    count = image.GetDimension()
    linear = np.eye(count) if linear is None else np.asarray(linear, float)
    result = sitk.Image(image)
    result.SetOrigin((scale * linear @ image.GetOrigin() + shift).tolist())
    result.SetSpacing([scale * step for step in image.GetSpacing()])
    result.SetDirection(
        (linear @ np.reshape(image.GetDirection(), (count, count))).ravel().tolist()
    )
    return result
