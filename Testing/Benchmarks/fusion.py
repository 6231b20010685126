"""The peer: ANTs joint label fusion, on one thread.

    python -m Benchmarks.fusion TRAIN_DIR OUT_DIR SCAN... --label L... [--atlas CASE...] [--whole]

It needs only antspyx and NumPy, so it can run in an environment of its own. It writes
OUT_DIR/<case>.nii.gz and prints the seconds for each scan, reading and writing included.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
import time
from pathlib import Path

# The libraries read these when they load.
os.environ.update(
    ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS="1",
    OMP_NUM_THREADS="1",
    OPENBLAS_NUM_THREADS="1",
    ANTS_RANDOM_SEED="1",
)

import ants
import numpy as np

MARGIN_MM = 15
RADIUS = 2
NOISE = 0.003
THICK = 2.0
"""Slices are thick if they are this many times the finest spacing."""


def case_of(path):
    return path.name.split(".")[0]


def read_scan(path):
    scan = ants.image_read(str(path))
    return scan / float(np.percentile(scan.numpy(), 99))


def read_atlas(scan_path, labels_path, structures):
    """The scan, and its labels numbered 1, 2... in the order of `structures`."""
    labels = ants.image_read(str(labels_path))
    values = np.rint(labels.numpy())
    numbers = np.select([np.isin(values, s) for s in structures], range(1, len(structures) + 1))
    return read_scan(scan_path), labels.new_image_like(numbers.astype(np.uint8))


def warp_labels(target, labels, transforms):
    return ants.apply_transforms(target, labels, transforms, interpolator="genericLabel").numpy()


def box_round_votes(scan, atlases, affines, count):
    """Round the voxels that have at least half as many votes as their structure's best one."""
    votes = np.zeros((count, *scan.shape), np.uint16)
    for (_, labels), affine in zip(atlases, affines, strict=True):
        warped = warp_labels(scan, labels, affine)
        for number, tally in enumerate(votes, 1):
            tally += warped == number
    voted = np.argwhere(np.any([2 * tally >= max(tally.max(), 1) for tally in votes], axis=0))
    if not len(voted):
        raise RuntimeError("No atlas's labels landed within the scan.")
    reach = np.ceil(MARGIN_MM / np.array(scan.spacing)).astype(int)
    low = np.maximum(voted.min(axis=0) - reach, 0)
    high = np.minimum(voted.max(axis=0) + reach + 1, scan.shape)
    return low.tolist(), high.tolist()


def segment(scan, atlases, count, whole):
    """The structures' numbers, as an array on the scan's grid."""
    if whole:
        low, high = [0] * scan.dimension, list(scan.shape)
        stages = [{"type_of_transform": "SyN"}] * len(atlases)
    else:
        affines = [
            ants.registration(scan, image, "AffineFast")["fwdtransforms"] for image, _ in atlases
        ]
        low, high = box_round_votes(scan, atlases, affines, count)
        stages = [{"type_of_transform": "SyNOnly", "initial_transform": a} for a in affines]
    target = ants.crop_indices(scan, low, high)

    random = np.random.default_rng(0)
    images, votes = [], []
    for (image, labels), stage in zip(atlases, stages, strict=True):
        warp = ants.registration(target, image, **stage)
        # One flat patch spoils the weights of all atlases.
        noisy = warp["warpedmovout"].numpy() + random.normal(0, NOISE, target.shape)
        images.append(target.new_image_like(noisy.astype(np.float32)))
        votes.append(warp_labels(target, labels, warp["fwdtransforms"]).astype(np.float32))
    union = np.any(votes, axis=0)
    if not union.any():
        raise RuntimeError("No atlas's labels landed within the scan.")
    fused = ants.joint_label_fusion(
        target,
        target.new_image_like(union.astype(np.float32)),
        images,
        # Label 0 gets no votes, so the background takes 1.
        label_list=[target.new_image_like(vote + 1) for vote in votes],
        rad=[0 if size >= THICK * min(scan.spacing) else RADIUS for size in scan.spacing],
        r_search=RADIUS,
    )["segmentation"].numpy()
    numbers = np.zeros(scan.shape, np.uint8)
    numbers[tuple(map(slice, low, high))] = np.where(union & (fused > 0), fused - 1, 0)
    return numbers


def run_case(path, folder, atlases, structures, whole):
    cpu, wall, outcome = time.process_time(), time.perf_counter(), {}
    # ANTs leaves its warps in the temporary folder.
    with tempfile.TemporaryDirectory() as scratch, contextlib.redirect_stdout(sys.stderr):
        tempfile.tempdir = scratch
        try:
            scan = read_scan(path)
            numbers = segment(scan, atlases, len(structures), whole)
            values = np.array([0, *(structure[0] for structure in structures)], np.uint32)
            result = scan.new_image_like(values[numbers])
            ants.image_write(result, str(folder / f"{case_of(path)}.nii.gz"))
        except (RuntimeError, IndexError, ValueError) as error:
            outcome["failed"] = repr(error)
        finally:
            tempfile.tempdir = None
    return outcome | {
        "cpu_seconds": round(time.process_time() - cpu, 2),
        "wall_seconds": round(time.perf_counter() - wall, 2),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("train", type=Path, help="a folder with images/ and labels/")
    parser.add_argument("output", type=Path)
    parser.add_argument("scans", type=Path, nargs="+")
    parser.add_argument("--label", action="extend", nargs="+", required=True, help="1, or 1+2")
    parser.add_argument("--atlas", action="extend", nargs="+", help="default: every training case")
    parser.add_argument("--whole", action="store_true", help="SyN on the whole scan, for crops")
    args = parser.parse_args()

    structures = [[int(value) for value in label.split("+")] for label in args.label]
    images, labels = (
        {case_of(path): path for path in sorted((args.train / kind).glob("[!.]*"))}
        for kind in ("images", "labels")
    )
    cases = args.atlas or list(images)
    if len(cases) < 2 or not set(cases) <= images.keys() & labels.keys():
        parser.error(f"name two or more atlases out of {', '.join(images)}")
    atlases = [read_atlas(images[case], labels[case], structures) for case in cases]
    args.output.mkdir(parents=True, exist_ok=True)
    scans = {
        case_of(path): run_case(path, args.output, atlases, structures, args.whole)
        for path in args.scans
    }
    print(json.dumps({"atlases": len(atlases), "scans": scans}, indent=1))


if __name__ == "__main__":
    main()
