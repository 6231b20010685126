"""Dice with a far larger network as the evidence: whether more computing would meet the goals.

    python -m Benchmarks.ceiling DATA [--task NAME...] [--effort X]

A PyTorch U-Net at full resolution takes the place of the product's, with the same patches and
loss. It is for scans without thick slices, and is slow on a processor without bfloat16.
"""

import argparse
import json
import time
from itertools import pairwise
from pathlib import Path

import numpy as np
import torch
from torch import nn

from Benchmarks.robustness import labelled_scans
from Benchmarks.tasks import TASKS, dice, mean
from diffusion_priors import ShapePrior
from diffusion_priors.appearance import learning, training
from diffusion_priors.appearance.evidence_lesson import EvidenceLesson

PLAN = ((16, 1, 2), (32, 2, 2), (64, 2, 1), (96, 2, 0))


class Residual(nn.Conv3d):
    def forward(self, features):
        return features + super().forward(features.relu())


class LargeNetwork(nn.Module):
    def __init__(self, inputs, outputs):
        super().__init__()

        def run(width, count):
            return nn.Sequential(*(Residual(width, width, 3, padding=1) for _ in range(count)))

        widths = [width for width, _, _ in PLAN]
        self.stem = nn.Conv3d(inputs, widths[0], 3, padding=1)
        self.before = nn.ModuleList(run(width, count) for width, count, _ in PLAN)
        self.after = nn.ModuleList(run(width, count) for width, _, count in PLAN)
        self.down = nn.ModuleList(nn.Conv3d(a, b, 2, 2) for a, b in pairwise(widths))
        self.up = nn.ModuleList(nn.ConvTranspose3d(b, a, 2, 2) for a, b in pairwise(widths))
        self.head = nn.Conv3d(widths[0], outputs, 1)
        self.to(memory_format=torch.channels_last_3d)

    def level(self, features, index):
        features = self.before[index](features)
        if index < len(self.down):
            below = self.level(self.down[index](features.relu()), index + 1)
            features = features + self.up[index](below.relu())
        return self.after[index](features)

    def forward(self, image, context):
        inputs = torch.from_numpy(np.concatenate([image[..., None], context], -1, dtype=np.float32))
        with torch.autocast("cpu", torch.bfloat16):
            outputs = self.head(self.level(self.stem(inputs[None].movedim(-1, 1)), 0).relu())
        return outputs[0].movedim(0, -1).float()

    @torch.no_grad()
    def predict(self, image, context):
        padding = [(0, -size % 2 ** len(self.down)) for size in image.shape]
        outputs = self(np.pad(image, padding, "edge"), np.pad(context, [*padding, (0, 0)], "edge"))
        return outputs.numpy()[tuple(map(slice, image.shape))]


def train(network, lesson, *, cases, steps, seed, **others):
    """As the product's, by its own descent, but on every case from the start."""
    if not isinstance(lesson, EvidenceLesson):
        return training.train(network, lesson, cases=cases, steps=steps, seed=seed, **others)
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    large = LargeNetwork(lesson.known.shape[-1] + 2, len(lesson.bulges) + 2)
    tensors = list(large.parameters())

    def arrays(parts):
        return [part.detach().movedim(0, -1).numpy() for part in parts]

    def gradients():
        image, context, loss = lesson(rng.integers(cases), rng)
        outputs = large(image, context)
        slopes = torch.from_numpy(loss(outputs.detach().numpy()))
        return arrays(torch.autograd.grad(outputs, tensors, slopes))

    weights = arrays(tensors)
    momenta = [np.zeros_like(weight) for weight in weights]
    for step in range(steps):
        batch = training.summed([gradients(), gradients()])
        for weight, momentum, gradient in zip(weights, momenta, batch, strict=True):
            training.descend(weight, momentum, gradient, training.rate_at(step, steps))
    return large, large


def scores(data, task, effort):
    began = time.process_time()
    scans, labels = zip(*task.training_cases(data), strict=True)
    model = ShapePrior(effort=effort).fit(list(scans), list(labels), label=task.labels)
    seconds = round(time.process_time() - began)
    cases = labelled_scans(data / task.data / "test")
    found = [dice(model.segment(scan).labels, truth, task.labels) for _, scan, truth in cases]
    return {"dice": mean(found), "training_cpu_s": seconds}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    missed = ("whole", "parts", "many", "brain", "headneck")
    parser.add_argument("--task", nargs="+", choices=TASKS, default=missed)
    parser.add_argument("--effort", type=float, default=1)
    args = parser.parse_args()
    learning.train = train
    for name in args.task:
        print(name, json.dumps(scores(args.data, TASKS[name], args.effort)), flush=True)


if __name__ == "__main__":
    main()
