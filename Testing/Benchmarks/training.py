"""Train both methods on a task, and print the seconds that each takes.

    python -m Benchmarks.training DATA OUT TASK

They share one run of the appearance, which is the same for both; its time counts for each.
"""

import json
import sys
import time
from pathlib import Path

from Benchmarks.tasks import METHODS, TASKS
from diffusion_priors.files.cohorts import find_cases
from diffusion_priors.models.examples import prepare
from diffusion_priors.models.groundwork import lay_groundwork
from diffusion_priors.models.loading import MODELS


def main(data, output, name):
    task, began = TASKS[name], time.perf_counter()
    scans, labels = zip(*task.training_cases(Path(data)), strict=True)
    examples = prepare(find_cases(list(scans), list(labels)), label=task.labels)
    groundwork = lay_groundwork(examples)
    shared, seconds = time.perf_counter() - began, {}
    for method in METHODS:
        began = time.perf_counter()
        model = MODELS[method]().fit_groundwork(groundwork)
        model.save(Path(output, f"{name}-{method}.dprior"), overwrite=True)
        seconds[method] = round(shared + time.perf_counter() - began)
    print(json.dumps(seconds))


if __name__ == "__main__":
    main(*sys.argv[1:])
