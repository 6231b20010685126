# ruff: noqa: F811
import base64
import io
import os
import re
from html import unescape

import numpy as np
import pytest
from matplotlib.image import imread
from study.batches import copy_scans, model, rows_in, scans  # noqa: F401

from diffusion_priors.geometry.anatomy import LabelMap, Structure
from diffusion_priors.geometry.volume import Grid, Volume, affine_of
from diffusion_priors.study.batch import segment_batch
from diffusion_priors.study.case_page import panels
from diffusion_priors.study.overlays import overlay
from diffusion_priors.study.report import figure_uri, render_page
from diffusion_priors.study.results import read_results, review_order

RED = (Structure("ball", 1, (1.0, 0.0, 0.0)),)


def test_the_report_stands_alone_and_shows_every_case_worst_first(model, scans, tmp_path):
    (scans / "d.nii.gz").write_bytes(b"")
    done = segment_batch(model, scans, tmp_path / "out", report=True)
    page = (tmp_path / "out/report.html").read_text("utf-8")
    assert re.findall('class="name">(.*?)<', page) == ["d", *review_order(done.rows)]
    assert all(link.startswith(("#", "data:")) for link in re.findall('(?:src|href)="(.*?)"', page))
    pictures = re.findall('data:image/jpeg;base64,(.*?)"', page)
    assert len(set(pictures)) == 3
    assert imread(io.BytesIO(base64.b64decode(pictures[0])), "jpeg").std() > 10
    assert np.__version__ in page and "diffusion-map shape prior" in page


def test_case_names_stay_text_in_the_table_and_the_report(model, cohort_2d, tmp_path):
    names = ["=1+1", "@a&lt;", "007", "{{7}}"] + ["<b>"] * (os.name != "nt")
    out = tmp_path / "out"
    segment_batch(model, copy_scans(cohort_2d, tmp_path / "scans", names), out, report=True)
    assert {row["case"] for row in rows_in(out / "results.csv")} >= {"'=1+1", "'@a&lt;", "007"}
    assert {row.case for row in read_results(out)} == set(names)
    page = (out / "report.html").read_text("utf-8")
    assert set(map(unescape, re.findall('class="name">(.*?)<', page))) == set(names)
    assert "<b>" not in page


def test_names_stay_text_in_headings_and_plots():
    page = render_page("base.html", title="<script>", settings={"<i>": "<u>"}).decode()
    assert not re.search("<(script|i|u)>", page) and "&lt;u&gt;" in page
    assert figure_uri(panels([r"$\nonsense{$"])[0]).startswith("data:image/png")


@pytest.mark.parametrize("order", [(2, 1, 0), (0, 2, 1)])
@pytest.mark.parametrize("flip", [1, -1])
def test_overlays_are_true_to_space_on_any_grid(order, flip):
    """A ball in a scan that brightens toward the patient's left and toward the head."""
    linear = flip * np.diag([0.5, 0.5, 1.0])[:, order]
    shape = tuple(np.array([80, 80, 40])[list(order)])
    grid = Grid(shape, affine_of(linear, -linear @ np.subtract(shape, 1) / 2))
    points = grid.points()
    ball = Volume((np.linalg.norm(points, axis=-1) < 12).astype(np.uint8), grid.affine)
    scan = ball.with_array(points[..., 0] + points[..., 2])
    pixels = overlay(scan, LabelMap(ball, RED)).astype(int)
    coronal = np.array_split(pixels, 3, axis=1)[1]
    assert coronal[10, 180, 1] > coronal[10, 10, 1] > coronal[180, 10, 1]
    outline = np.argwhere(coronal[..., 0] - coronal[..., 1] > 200)
    radii = np.linalg.norm(outline - outline.mean(axis=0), axis=1)
    assert 60 < radii.min() < radii.max() < 76


def test_an_empty_result_shows_the_whole_scan():
    scan = Volume(np.arange(100.0).reshape(10, 10), np.eye(3))
    pixels = overlay(scan, LabelMap(scan.with_array(np.zeros((10, 10), np.uint8)), RED))
    assert (pixels.min(), pixels.max()) == (0, 255) and not np.ptp(pixels, axis=-1).any()
