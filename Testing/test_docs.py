import re
from pathlib import Path

import numpy as np
import pytest

from diffusion_priors.models.prior import Prior
from diffusion_priors.models.synthetic import write_cohort

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("Docs/*.md"))]


def run_snippets(page):
    names = {}
    for code in re.findall(r"```python\n(.*?)```", (ROOT / page).read_text("utf-8"), re.DOTALL):
        exec(code, names)
    return names


def test_the_library_page_runs(tmp_path, monkeypatch):
    write_cohort(tmp_path / "train", range(8), ndim=2, size=48)
    write_cohort(tmp_path / "test", [100], ndim=2, size=48)
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(Prior.__init__.__kwdefaults__, "effort", 0.05)
    (body, _) = run_snippets("Docs/python.md")["corrected"].surfaces
    assert (tmp_path / "results/case100.seg.nrrd").exists()
    assert np.linalg.norm(body.points - [-21, 0], axis=1).min() < 1


def test_the_diffusion_map_page_puts_a_point_back_on_the_arc():
    denoised = run_snippets("Docs/diffusion-map.md")["denoised"]
    np.testing.assert_allclose(denoised, [[0, 1]], atol=0.1)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\(([^):#]*)#?([^):]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
