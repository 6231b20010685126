"""Landmarks as Slicer's versions, editors and spreadsheets save them."""

import numpy as np
import pytest
from inputs.user_files import save_markups

from diffusion_priors.errors import InputError
from diffusion_priors.files.hints import read_hint
from diffusion_priors.files.markups import match_landmarks, read_landmarks, write_landmarks
from diffusion_priors.geometry.anatomy import Landmarks

LPS = np.array([[1.5, -2.25, 3], [-4, 5, 6.125]])
NAMES = ("nasion", "bregma")
COLUMNS = "# columns = id,x,y,z,ow,ox,oy,oz,vis,sel,lock,label,desc,associatedNodeID\n"


def fcsv(system="LPS", version="5.6", endings=(",2,0", ",2,0")):
    points = LPS * ([-1, -1, 1] if system in ("0", "RAS") else 1)
    rows = (
        f"{index},{x},{y},{z},0,0,0,1,1,1,0,{NAMES[index]},,{endings[index]}\n"
        for index, (x, y, z) in enumerate(points)
    )
    header = f"# Markups fiducial file version = {version}\n# CoordinateSystem = {system}\n"
    return header + COLUMNS + "".join(rows)


def read(tmp_path, text):
    (tmp_path / "case.fcsv").write_bytes(text.encode())
    return read_landmarks(tmp_path / "case.fcsv")


SLICER_3 = (
    "# name = skull\n# color = 0.4,1,1\n# columns = label,x,y,z,sel,vis\n"
    "nasion,-1.5,2.25,3,1,1\nbregma,4,-5,6.125,1,1\n"
)
FORMS = {
    "slicer 3": SLICER_3,
    "4.4": fcsv("0", "4.4", ("", "")),
    "4.10 in lps": fcsv("1", "4.10", ("", "")),
    "5 in ras": fcsv("RAS"),
    "5 in lps": fcsv(),
    "windows": "\ufeff" + fcsv().replace("\n", "\r\n"),
    "padded by a spreadsheet": fcsv().replace("\n", ",,,\n") + ",,,,\n",
    "semicolons and decimal commas": fcsv().replace(",", ";").replace(".", ","),
    "a return within the line": fcsv(endings=("\r,2,0", "\r,2,0")),
    "a title": "sep=,\nSkull 7,,,\n" + fcsv(),
    "flags as decimals": fcsv(endings=(",2.0,0.0",) * 2).replace(",1,1,0,", ",1.0,1.0,0.0,"),
    "tabs": fcsv().replace(",", "\t"),
    "all quoted": "".join('"' + row.replace(",", '","') + '"\n' for row in fcsv().splitlines()),
}


@pytest.mark.parametrize("text", FORMS.values(), ids=FORMS)
def test_row01_every_form_of_fcsv_gives_the_same_points(tmp_path, text):
    landmarks = read(tmp_path, text)
    np.testing.assert_array_equal(landmarks.points, LPS)
    assert landmarks.names == NAMES


@pytest.mark.parametrize(
    ("factors", "fields"),
    [(1, {}), ([-1, -1, 1], {"coordinateSystem": "RAS"}), (1000, {"coordinateUnits": "um"})],
)
def test_row01_json_in_ras_lps_or_microns_gives_the_same_points(tmp_path, factors, fields):
    path = save_markups(tmp_path / "a.mrk.json", LPS * factors, **fields)
    np.testing.assert_allclose(read_landmarks(path).points, LPS)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (fcsv("2"), "coordinate system is 2"),
        (fcsv().replace("# CoordinateSystem = LPS\n", ""), "coordinate system is not stated"),
        (fcsv().replace(COLUMNS, ""), "no '# columns"),
        (fcsv().replace(".", ","), "line 4: its values are not in their columns"),
        (fcsv().replace("1.5", "1,5"), "line 4: its values are not in their columns"),
        (SLICER_3.replace("6.125", "6,1"), "line 5: its values are not in their columns"),
        (fcsv().replace("1.5", "01-May"), "line 4: '01-May' is not a number"),
        (fcsv()[:-28], "line 5: the line has too few columns"),
    ],
)
def test_an_ambiguous_fcsv_gets_a_message_that_names_the_cause(tmp_path, text, cause):
    with pytest.raises(InputError, match=f"case.fcsv.*{cause}"):
        read(tmp_path, text)


@pytest.mark.parametrize(
    "text",
    [fcsv(endings=(",2,0", ",0,0")), fcsv(endings=(",2,0", ",3,0")), fcsv().replace("6.125", "NA")],
)
def test_row19_an_unplaced_point_in_fcsv_is_named(tmp_path, text):
    with pytest.raises(InputError, match=r"case\.fcsv: not placed: 'bregma' \(point 2\)"):
        read(tmp_path, text)


@pytest.mark.parametrize("status", ["undefined", "missing", "preview"])
def test_row19_an_unplaced_point_in_json_is_named_and_is_no_hint(tmp_path, status):
    path = save_markups(tmp_path / "ape.mrk.json", LPS, NAMES, [status, "defined"])
    with pytest.raises(InputError, match=r"ape\.mrk\.json: not placed: 'nasion' \(point 1\)"):
        read_landmarks(path)
    np.testing.assert_array_equal(read_hint(path), LPS[1:])


def test_landmarks_match_by_name_or_else_by_order():
    np.testing.assert_array_equal(match_landmarks(Landmarks(LPS, NAMES), NAMES[::-1]), LPS[::-1])
    shifted = Landmarks(LPS, ("F-2", "F-3"))
    np.testing.assert_array_equal(match_landmarks(shifted, ("F-1", "F-2")), LPS)
    with pytest.raises(InputError, match="both names and order; missing: 'bregam'"):
        match_landmarks(Landmarks(LPS, NAMES), ("bregam", "nasion"))


def test_written_landmarks_come_back_exactly(tmp_path):
    landmarks = Landmarks(LPS / 3, ('=1+1, "é"', "頭"))
    write_landmarks(tmp_path / "a.mrk.json", landmarks)
    again = read_landmarks(tmp_path / "a.mrk.json")
    np.testing.assert_array_equal(again.points, landmarks.points)
    assert again.names == landmarks.names
