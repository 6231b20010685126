"""Make the small synthetic models that today's file format must go on loading.

Run `python -m Fixtures.make_models` in `Testing` when a format is new. Once a format has been
released, its folder is never made again.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

import SimpleITK as sitk

from diffusion_priors import load_model
from diffusion_priors.files.records import VERSION
from diffusion_priors.files.volumes import to_image
from diffusion_priors.models.loading import MODELS
from diffusion_priors.models.synthetic import make_case, write_cohort


def main():
    folder = Path(__file__).with_name(f"format{VERSION}")
    folder.mkdir(exist_ok=True)
    scan = to_image(make_case(100, ndim=2, size=48, occluded=True)[0])
    sitk.WriteImage(scan, folder / "scan.nrrd", useCompression=True)
    with TemporaryDirectory() as cohort:
        write_cohort(cohort, range(8), ndim=2, size=48)
        for kind, prior in MODELS.items():
            parts = (Path(cohort, part) for part in ("images", "labels", "landmarks"))
            prior(effort=0.1).fit(*parts).save(folder / f"{kind}.dprior", overwrite=True)
            load_model(folder / f"{kind}.dprior").segment(scan).save(folder, kind, overwrite=True)


if __name__ == "__main__":
    main()
