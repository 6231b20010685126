"""Finding the structure in a whole scan.

A network says for each coarse voxel whether it is near the structure, where it lies in model
space, and how sure that is. The pose is a robust fit to those votes, so it needs no start and
survives a cut-off or damaged part. The network knows the anatomy roughly upright; a scan is
shown to it in each of the orientations that the training scans had.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from scipy.spatial.transform import Rotation
from scipy.special import expit

from ..geometry.alignment import degrees_between, levelled, quarter_turns, rotation_of, scale_of
from ..geometry.procrustes import fit_similarity
from ..geometry.resampling import covered, resample
from ..geometry.volume import Array, Grid, Volume, affine_of, apply
from .intensities import compressed
from .network import Network

CENTRE, SPREAD = 1.0, 0.5
_LOST, _SURE = 0.3, 0.6
_MOST_CANDIDATES = 4
_MOST_SEARCHED_VOXELS = 500_000
_STEP = 35.0  # Degrees.

Slices = tuple[int, Array]
"""The axis of model space across the training scans' thick slices, and that direction in a scan."""


@dataclass(frozen=True)
class Location:
    pose: Array
    presence: float
    """0 to 1: how much of the posed region looks as it should."""


@dataclass(frozen=True, eq=False)
class Locator:
    network: Network
    spacing: float
    region: Array
    """From the unit ball to the part of model space that counts as near."""
    orientations: Array
    """(n, d, d) rotations from model space that cover the training cases', the commonest first."""
    gain: float = 1.0
    """Corrects the size. Trained on distorted scans, the network finds clean ones too small."""

    def calibrated(self, scans: Sequence[Volume], poses: Sequence[Array]) -> "Locator":
        found = (
            self._looks(scan, rotation_of(pose), apply(pose, self.region[:-1, -1]), None)[0].pose
            for scan, pose in zip(scans, poses, strict=True)
        )
        ratios = [scale_of(true) / scale_of(pose) for true, pose in zip(poses, found, strict=True)]
        return replace(self, gain=self.gain * float(np.median(ratios)))

    def locate(self, coarse: Volume, hint: Array | None, slices: Slices | None) -> list[Location]:
        """The pose in a windowed scan of about this spacing, or a few if it is in doubt.

        `hint` is a point to look round.
        """
        count = min(len(self.orientations), 3)
        found, *rivals = self._best(coarse, self.orientations, hint, slices, count)
        if hint is not None:
            offset = apply(np.linalg.inv(found.pose @ self.region), hint)
            if found.presence < _LOST or np.linalg.norm(offset) > 0.9:
                return [Location(affine_of(self.orientations[0], hint), found.presence)]
        searchable = coarse.array.size < _MOST_SEARCHED_VOXELS and np.ptp(coarse.array) > 0
        if hint is not None or found.presence > _SURE or not searchable:
            return [found, *(rival for rival in rivals if rival.presence > 0.93 * found.presence)]
        # The patient may be turned further than any in training, or the header may be wrong.
        turns = _all_ways(self.orientations[0], rotation_of(found.pose), slices)
        others = self._distinct(rivals + self._best(coarse, turns, None, slices, _MOST_CANDIDATES))
        others = [other for other in others if other.presence > 0.5 * found.presence]
        return self._distinct([found, *others[:_MOST_CANDIDATES]])

    def is_turned(self, pose: Array) -> bool:
        """Whether the pose is far from every training case's."""
        return bool(degrees_between(self.orientations, rotation_of(pose)).min() > 2 * _STEP)

    def _best(
        self, coarse: Volume, ways: Array, hint: Array | None, slices: Slices | None, count: int
    ) -> list[Location]:
        """The best looks that differ, each repeated in the orientation that it found."""
        looks = [look for way in ways for look in self._looks(coarse, way, hint, slices)]
        best = []
        for look in self._distinct(looks)[:count]:
            spot = apply(look.pose, self.region[:-1, -1]) if hint is None else hint
            again = self._looks(coarse, rotation_of(look.pose), spot, slices)[0]
            best.append(again if again.presence > 0.9 * look.presence else look)
        return self._distinct(best)

    def _distinct(self, locations: list[Location]) -> list[Location]:
        """Best first, without those that are much like a better one."""
        ends = np.vstack([np.eye(len(self.region) - 1), -np.eye(len(self.region) - 1)])
        kept: list[Location] = []
        for location in sorted(locations, key=lambda each: -each.presence):
            places = apply(location.pose @ self.region, ends)
            gaps = (apply(np.linalg.inv(each.pose @ self.region), places) - ends for each in kept)
            if all(np.linalg.norm(gap, axis=1).max() > 0.5 for gap in gaps):
                kept.append(location)
        return kept

    def _looks(
        self, coarse: Volume, orientation: Array, hint: Array | None, slices: Slices | None
    ) -> list[Location]:
        """A location for each of the strongest clusters of votes."""
        grid = covering_grid(coarse.grid, orientation * self.spacing, self.network.stride)
        image = compressed(resample(coarse, grid), CENTRE, SPREAD)
        outputs = self.network.predict(image, np.ones((*grid.shape, 1), np.float32))
        view = covered(grid, coarse.grid)
        near = expit(outputs[..., 0]) * view
        if hint is not None:
            reach = 1.3 * self.region.diagonal().max()
            near *= np.linalg.norm(grid.points() - hint, axis=-1) < reach
        weights = near * np.exp(-np.clip(outputs[..., 1], -5, 3))
        clusters, _ = ndimage.label(near > max(0.4 * near.max(), 1e-6))
        resized = affine_of(self.gain * np.eye(grid.ndim), (1 - self.gain) * self.region[:-1, -1])
        found = []
        for number in 1 + np.argsort(-np.bincount(clusters.ravel(), weights.ravel())[1:])[:2]:
            if np.count_nonzero(chosen := clusters == number) >= 2**grid.ndim:
                claimed = apply(self.region, outputs[chosen][:, 2:])
                points = grid.to_world(np.argwhere(chosen))
                pose = _consensus(claimed, points, weights[chosen].astype(float))
                in_ball = grid.moved(np.linalg.inv(pose @ self.region))
                if slices and abs(orientation[:, slices[0]] @ slices[1]) > 0.7:
                    pose = levelled(pose, *slices)
                found.append(Location(pose @ resized, _presence(in_ball, outputs, near, view)))
        return found or [Location(affine_of(orientation, grid.centre), 0.0)]


def _all_ways(usual: Array, found: Array, slices: Slices | None) -> Array:
    """Orientations to try. Thick slices are taken to cut the anatomy as they did in training."""
    ndim = len(usual)
    if slices is None and ndim == 3:
        steps = Rotation.from_rotvec(np.vstack([np.eye(3), -np.eye(3)]) * _STEP, degrees=True)
        turns = np.array(quarter_turns(3))[1:, :-1, :-1] @ usual
        return np.concatenate([turns, found @ steps.as_matrix()])
    if slices is None:
        return np.asarray(Rotation.create_group("C10").as_matrix()[:, :2, :2] @ usual)
    turns = Rotation.create_group("D10", axis="XYZ"[slices[0]]).as_matrix()
    return np.asarray(levelled(affine_of(usual, np.zeros(3)), *slices)[:-1, :-1] @ turns)


def _presence(grid: Grid, outputs: Array, near: Array, view: Array) -> float:
    """How well the votes in the inner part of the unit ball agree with where they are."""
    box = grid.box_around(np.zeros((1, grid.ndim)), 1.5)
    places = grid.cropped(box).points()
    inner = (np.square(places).sum(axis=-1) < 0.8**2) & view[box]
    errors = np.linalg.norm(outputs[box][inner, 2:] - places[inner], axis=1)
    agreement = near[box][inner] @ np.exp(-np.square(errors / 0.35))
    whole = 0.8**grid.ndim * (np.pi if grid.ndim == 2 else np.pi * 4 / 3) / grid.voxel_size
    return float(agreement / max(inner.sum(), whole / 3))


def _consensus(claimed: Array, points: Array, weights: Array) -> Array:
    kept = weights
    for _ in range(4):
        pose = fit_similarity(claimed, points, weights=kept)
        errors = np.linalg.norm(apply(pose, claimed) - points, axis=1)
        kept = weights / (1 + (errors / (1.5 * np.median(errors) + 1e-9)) ** 2) ** 2
    linear = pose[:-1, :-1] * np.clip(scale_of(pose), 0.55, 1.8) / scale_of(pose)
    return affine_of(linear, np.average(points - claimed @ linear.T, axis=0, weights=kept))


def covering_grid(scan: Grid, axes: Array, stride: Array) -> Grid:
    """A grid with these voxel axes that covers the scan and is centred on it."""
    sides, stride = (
        np.abs(np.linalg.solve(axes, scan.affine[:-1, :-1])) @ scan.shape,
        stride[: scan.ndim],
    )
    shape = np.ceil(sides / stride - 0.2).clip(1).astype(int) * stride
    return Grid(tuple(shape.tolist()), affine_of(axes, scan.centre - axes @ (shape - 1) / 2))
