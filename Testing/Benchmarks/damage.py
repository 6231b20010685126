"""Write copies of scans with a quarter of the structure hidden, and noise.

python -m Benchmarks.damage SPLIT_DIR OUT LABEL
"""

import sys
from pathlib import Path

import SimpleITK as sitk

from Benchmarks.tasks import files_in, mask_of
from Benchmarks.untidy import damaged


def main(split, output, label):
    Path(output).mkdir(parents=True, exist_ok=True)
    truths = files_in(Path(split, "labels"))
    for seed, (case, path) in enumerate(files_in(Path(split, "images")).items()):
        scan, truth = (sitk.ReadImage(each, sitk.sitkFloat32) for each in (path, truths[case]))
        structure = mask_of(truth > 128 if truths[case].suffix == ".jpg" else truth, label)
        sitk.WriteImage(damaged(scan, structure, 0.25, seed), Path(output, f"{case}.nrrd"))


if __name__ == "__main__":
    main(*sys.argv[1:])
