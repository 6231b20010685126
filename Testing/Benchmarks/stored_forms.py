"""Does the way a scan is stored change its Dice?

    python -m Benchmarks.stored_forms MODEL SPLIT_DIR [--cases N] [--only NAME...]

SPLIT_DIR has images/ and labels/ of 3D scans. Each scan is saved again in each form, segmented
from that file, and scored on the reference's grid. Only `oblique` moves the anatomy in space: its
header turns the scan and the reference by 20 degrees.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk
from inputs.cases import moved
from inputs.user_files import save, save_dicom, stored_as
from scipy.spatial.transform import Rotation

from diffusion_priors import load_model
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.files.segmentations import read_labels
from diffusion_priors.geometry.resampling import resample
from diffusion_priors.models.calibration import overlaps

TURN = Rotation.from_rotvec(20 * np.array([1, 2, 2]) / 3, degrees=True).as_matrix()


def as_dicom(scan, folder):
    """In 12-bit integers, and right-handed, as a scanner writes it."""
    scan = sitk.Cast(sitk.RescaleIntensity(sitk.DICOMOrient(scan), 0, 4095), sitk.sitkInt16)
    origins = [scan.TransformIndexToPhysicalPoint((0, 0, z)) for z in range(scan.GetDepth())]
    axes, spacing = np.reshape(scan.GetDirection(), (3, 3)), scan.GetSpacing()[:2]
    save_dicom(folder, sitk.GetArrayFromImage(scan), origins, axes=axes, spacing=spacing)
    return folder


def as_file(suffix, change=lambda scan: scan):
    return lambda scan, folder: save(folder / f"scan{suffix}", change(scan))


FORMS = {
    "clean": as_file(".nii.gz"),
    "flipped": as_file(".nii.gz", lambda scan: stored_as(scan, (0, 1, 2), (1, 0, 0))),
    "permuted": as_file(".nii.gz", lambda scan: stored_as(scan, (2, 0, 1), (0, 1, 1))),
    "oblique": as_file(".nii.gz", lambda scan: moved(scan, TURN)),
    "scaled": as_file(".nii.gz", lambda scan: scan * 1000),
    "nii": as_file(".nii"),
    "nrrd": as_file(".nrrd"),
    "mha": as_file(".mha"),
    "dicom": as_dicom,
}


def dice(model, case, form):
    """The mean over the structures."""
    scan, truth = sitk.ReadImage(case.scan, sitk.sitkFloat32), sitk.ReadImage(case.labels)
    truth = moved(truth, TURN) if form == "oblique" else truth
    truth = read_labels(truth, structures=model.structures).volume
    with TemporaryDirectory() as folder:
        found = model.segment(FORMS[form](scan, Path(folder))).label_map.volume
    found = resample(found, truth.grid, nearest=True)
    return np.mean(overlaps(found, truth.array, len(model.structures)))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path)
    parser.add_argument("split", type=Path)
    parser.add_argument("--cases", type=int, help="only the first so many")
    parser.add_argument("--only", nargs="+", choices=FORMS, default=list(FORMS))
    args = parser.parse_args()
    sitk.ProcessObject.SetGlobalWarningDisplay(False)  # Of header fields that a format lacks.
    model = load_model(args.model)
    cases = find_cases(args.split / "images", args.split / "labels")[: args.cases]
    scores = {
        form: np.array([dice(model, case, form) for case in cases])
        for form in dict.fromkeys(["clean", *args.only])
    }
    figures = {
        form: {
            "dice": round(values.mean(), 4),
            "change": round((values - scores["clean"]).mean(), 4),
            "largest_change": round(np.abs(values - scores["clean"]).max(), 4),
        }
        for form, values in scores.items()
    }
    print(json.dumps({"cases": len(cases)} | figures, indent=1))


if __name__ == "__main__":
    main()
