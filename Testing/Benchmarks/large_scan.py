"""Time and peak memory of `segment` on a scan of micro-CT size.

    python -m Benchmarks.large_scan MODEL SCAN [--size X Y Z] [OPTION OF SEGMENT...]

SCAN is blown up to that many 16-bit voxels in the same field of view, with noise. The result is
compared with that of SCAN itself. The default size takes 3.4 GB in the temporary folder.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import SimpleITK as sitk

from Benchmarks.processes import command
from diffusion_priors import load_model
from diffusion_priors.study.results import read_results


def write_enlarged(scan, size, path):
    """A slice at a time, as MetaImage."""
    voxels = sitk.GetArrayFromImage(sitk.RescaleIntensity(scan, 1000, 30000)).astype(np.uint16)
    zoom = np.divide(scan.GetSize(), size)
    header = {
        "NDims": [3],
        "DimSize": size,
        "ElementSpacing": zoom * scan.GetSpacing(),
        "Offset": scan.TransformContinuousIndexToPhysicalPoint((zoom - 1) / 2),
        "TransformMatrix": np.reshape(scan.GetDirection(), (3, 3)).T.ravel(),
        "ElementType": ["MET_USHORT"],
        "ElementDataFile": ["LOCAL"],
    }
    x, y, z = (((np.arange(n) + 0.5) * by).astype(int) for n, by in zip(size, zoom, strict=True))
    noise = np.random.default_rng(0).integers(0, 1000, (len(z) + len(y), len(x)), np.uint16)
    with path.open("wb") as file:
        for key, values in header.items():
            file.write(f"{key} = {' '.join(map(str, values))}\n".encode())
        for index, source in enumerate(z):
            file.write(voxels[source].take(x, axis=1)[y] + noise[index : index + len(y)])


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=lambda text: Path(text).absolute())
    parser.add_argument("scan", type=Path)
    parser.add_argument("--size", type=int, nargs=3, default=[1024, 1024, 1600])
    args, options = parser.parse_known_args()
    with TemporaryDirectory() as folder:
        large, output = Path(folder, "large.mha"), Path(folder, "out")
        write_enlarged(sitk.ReadImage(args.scan, sitk.sitkFloat32), args.size, large)
        figures = command("segment", args.model, large, "-o", output, *options)
        rows = read_results(output)
    small = load_model(args.model).segment(args.scan).volumes
    ratios = [round(row.volume_mm3 / volume, 3) for row, volume in zip(rows, small, strict=True)]
    print(json.dumps(figures | {"status": rows[0].status, "volume_ratios": ratios}, indent=1))


if __name__ == "__main__":
    main()
