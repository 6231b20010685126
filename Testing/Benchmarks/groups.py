"""Does `analyze` find the differences that exist, and only those?

    python -m Benchmarks.groups DATA_DIR [--only random bump heart] [--reports DIR]

DATA_DIR holds hippocampus/ and heart/, with heart/cases.csv.
"""

import argparse
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from scipy import stats

from diffusion_priors.files.cohorts import find_inputs
from diffusion_priors.files.segmentations import read_labels
from diffusion_priors.files.tables import read_table, write_table
from diffusion_priors.geometry.anatomy import LabelMap
from diffusion_priors.study.analysis import analyze
from diffusion_priors.study.comparison import ALPHA, compare
from diffusion_priors.study.design import Design, Variable

DRAWS = 200
BUMP_RADIUS_MM, BUMP_HEIGHT_MM = 4.0, 2.5


def hearts(data):
    return find_inputs([data / "heart/train/labels", data / "heart/test/labels"], role="shape")


def hippocampi(data):
    return find_inputs([data / "hippocampus/train/labels"], role="shape")


def person_of(case):
    """Hippocampi 2n - 1 and 2n are one person's."""
    return (int(case.rpartition("_")[2]) + 1) // 2


def tested(shapes, groups, output, **options):
    with TemporaryDirectory() as folder:
        write_table(Path(folder, "groups.csv"), ["case", "group"], groups.items())
        return analyze(shapes, output, table=Path(folder, "groups.csv"), **options)


def false_positives(shapes, people, draw):
    """In how many draws each family of tests finds anything."""
    random, counts = np.random.default_rng(0), {}
    people = np.unique(people, return_inverse=True)[1]
    for seed in range(DRAWS):
        predictor = Variable("group", draw(random, people)[:, None].astype(float), ("a", "b"))
        design = Design(shapes.cases, predictor, [], people, [])
        found = compare(shapes, design, permutations=199, seed=seed)
        families = {"any mode": found.modes, "any size": found.sizes}
        for size, difference in found.shape.items():
            families |= {
                f"shape {size}": difference.overall,
                f"any point {size}": difference.points,
            }
        for name, tests in families.items():
            counts[name] = counts.get(name, 0) + int(tests.p_corrected.min() <= ALPHA)
    return counts


def between_people(random, people):
    return random.permutation(people.max() + 1)[people] % 2


def within_people(random, people):
    later = np.array([person in people[:at] for at, person in enumerate(people)])
    return later ^ (random.random(people.max() + 1) < 0.5)[people]


def random_groups(data, output):
    shapes = analyze(hippocampi(data), output, label="1+2").shapes
    people = [person_of(case) for case in shapes.cases]
    return {
        "cases": len(people),
        "people": len(set(people)),
        "draws": DRAWS,
        "binomial_95_interval": stats.binom.interval(0.95, DRAWS, ALPHA),
        "by case": false_positives(shapes, range(len(people)), between_people),
        "between people": false_positives(shapes, people, between_people),
        "within people": false_positives(shapes, people, within_people),
    }


def with_bump(path):
    """The whole hippocampus with a ball on top of its posterior part, and the ball's centre.

    The place comes from the labels alone, not from the correspondence under test.
    """
    parts, whole = read_labels(path).volume, read_labels(path, label="1+2")
    places = parts.grid.points()
    posterior = places[parts.array == 2]
    column = posterior[np.linalg.norm((posterior - posterior.mean(axis=0))[:, :2], axis=1) < 1.5]
    top = column[column[:, 2].argmax()] + [0, 0, 0.5]
    centre = top + np.array([0, 0, BUMP_HEIGHT_MM - BUMP_RADIUS_MM])
    bumped = whole.volume.array | (np.linalg.norm(places - centre, axis=-1) < BUMP_RADIUS_MM)
    return whole, LabelMap(whole.volume.with_array(bumped), whole.structures), top


def bump(data, output):
    made = {case: with_bump(path) for case, path in hippocampi(data).items()}
    order = np.random.default_rng(0).permutation(len(made))
    groups = {case: ("absent", "bump")[rank % 2] for case, rank in zip(made, order, strict=True)}
    labels = {case: made[case][groups[case] == "bump"] for case in made}
    analysis = tested(labels, groups, output)
    shapes, figures = analysis.shapes, {"cases": len(made)}
    tops = np.array([made[case][2] for case in shapes.cases])
    plain = [groups[case] == "absent" for case in shapes.cases]
    away = np.linalg.norm(shapes.points - tops[:, None], axis=2)[plain].mean(axis=0)
    for size, found in analysis.comparison.shape.items():
        significant, peak = found.points.p_corrected <= ALPHA, found.points.f.argmax()
        figures[size] = {
            "p_overall": found.overall.p[0],
            "p_corrected_at_peak": found.points.p_corrected[peak],
            "peak_mm_from_bump": away[peak],
            "peak_difference_mm": found.difference_mm[peak],
            "significant_points": int(significant.sum()),
            "farthest_significant_mm": away[significant].max(initial=0),
            "points": len(away),
        }
    return figures | {"least_p_corrected_of_modes": analysis.comparison.modes.p_corrected.min()}


def heart(data, output):
    table, paths = read_table(data / "heart/cases.csv"), hearts(data)
    rows = zip(*(table.column(name) for name in ("case", "phase", "group")), strict=True)
    names = {"NOR": "control", "DCM": "dilated"}
    groups = {case: names[group] for case, phase, group in rows if phase == "ED" and group in names}
    analysis = tested({case: paths[case] for case in groups}, groups, output)
    comparison = analysis.comparison
    figures = {"cases": len(groups), "mesh_dice": analysis.shapes.dice.mean(axis=0).tolist()}
    for size, found in comparison.shape.items():
        figures[size] = {
            "p": found.overall.p[0],
            "r_squared": found.overall.explained[0],
            "significant_points": int(np.sum(found.points.p_corrected <= ALPHA)),
        }
    sizes = dict(zip(analysis.shapes.sizes, comparison.sizes.p_corrected, strict=True))
    return figures | {"p_corrected_of_sizes": sizes}


def main():
    marks = {"random": random_groups, "bump": bump, "heart": heart}
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", nargs="+", choices=marks, default=list(marks))
    parser.add_argument("--reports", type=Path, help="keep each analysis in this folder")
    args = parser.parse_args()
    figures = {}
    for name in args.only:
        start = time.process_time()
        figures[name] = marks[name](args.data, args.reports and args.reports / name)
        figures[name]["cpu_seconds"] = round(time.process_time() - start, 1)
    print(json.dumps(figures, indent=1, default=float))


if __name__ == "__main__":
    main()
