"""What `analyze` calls the files in its output folder."""

import re

COORDINATES, POINTS, SIZES = "coordinates.csv", "points.csv", "sizes.csv"
TESTS, MODE_TESTS, POINT_TESTS = "tests.csv", "tests_modes.csv", "tests_points.csv"
LEDGER = "analyze"
MEAN, MESHES = "mean", "meshes"
WITHOUT_SIZE, WITH_SIZE = "without size", "with size"
MAPS = {WITHOUT_SIZE: "map_without_size.vtk", WITH_SIZE: "map_with_size.vtk"}
MEANS = {WITHOUT_SIZE: "means_without_size", WITH_SIZE: "means_with_size"}


def file_name(text: str) -> str:
    """A user's text, with what Windows refuses in a name written as %XX."""
    return re.sub(r'[<>:"/\\|?*\x00-\x1f]', lambda found: f"%{ord(found[0]):02X}", text)
