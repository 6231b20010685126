"""From a scan to its pose, evidence and trust on the working grid."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ..geometry.alignment import boundary_points, levelled, refine_pose, scale_of
from ..geometry.frames import snap, thick_axis
from ..geometry.resampling import covered, resample, sample, shrink
from ..geometry.volume import Array, Grid, Volume, affine_of, apply
from .evidence import context, read_evidence
from .intensities import Window, compressed, local_range, overview
from .locator import Location, Locator
from .network import Network

_MOST_RESCALING = 1.25
_WORTH_A_LOOK = (0.025, 0.04)  # The move, as a share of the grid's side, for each further look.


@dataclass(frozen=True, eq=False)
class Sight:
    pose: Array
    image: Array
    evidence: Array | None
    trust: Array
    signs: dict[str, float]
    turned: bool = False


@dataclass(frozen=True, eq=False)
class Appearance:
    grid: Grid
    mean: Array
    """(structures, *shape) mean signed distances."""
    template: Volume
    """The mean scan, too coarse to show a person."""
    voxel: float
    """The training scans' usual voxel size, in mm."""
    locator: Locator
    network: Network | None
    """None when the training cases had landmarks only."""
    blocky: bool = False
    """Whether the network was trained on `unblended` voxels."""

    def see(self, scan: Volume, hint: Array | None = None) -> Sight:
        window = Window.of(scan.array)
        coarse = overview(scan, window, self.locator.spacing)
        own, theirs = thick_axis(self.grid.spacing), thick_axis(scan.spacing)
        slices = None
        if scan.ndim == 3 and own is not None and theirs is not None:
            slices = own, scan.affine[:-1, theirs] / scan.spacing[theirs]
        locations = self.locator.locate(coarse, hint, slices)
        sights = [self._settled(scan, window, found) for found in locations]
        return sights[0] if len(sights) == 1 else max(sights, key=self._merit)

    def _settled(self, scan: Volume, window: Window, location: Location) -> Sight:
        """The sight at the pose that the evidence itself suggests, which is the truer one."""
        pose = location.pose
        sight = self.see_at(scan, window, pose)
        for least in _WORTH_A_LOOK:
            change, distance = self._correction(sight)
            if distance <= least * np.max(self.grid.spacing * self.grid.shape):
                break
            pose = pose @ change
            sight = self.see_at(scan, window, pose)
        signs = sight.signs | {"presence": location.presence}
        return replace(sight, signs=signs, turned=self.locator.is_turned(pose))

    def _merit(self, sight: Sight) -> float:
        """How much the sight is like the training cases; an unusual pose must be clearly better."""
        merit = sight.signs["presence"] + sight.signs["likeness"] - 0.2 * sight.turned
        if sight.evidence is not None:
            likely, expected = np.exp(sight.evidence[1:]) * sight.trust, self.mean < 0
            merit += 4 * likely[expected].sum() / (likely.sum() + expected.sum() + 1e-6)
        return float(merit)

    @cached_property
    def _known(self) -> Array:
        return context(self.grid, self.mean)

    def see_at(self, scan: Volume, window: Window, pose: Array) -> Sight:
        pose = snap(pose, self.grid.spacing, scan.grid)
        posed = self.grid.moved(pose)
        view = covered(posed, scan.grid)
        values = np.zeros(posed.shape, np.float32)
        if view.any():
            near = crop(scan, window, posed, 0.0)
            near = unblended(near, self.grid) if self.blocky else near
            values = resample(near, posed, fill=None)
        image = compressed(values, *local_range(values[view & surroundings(self.grid, self.mean)]))
        image *= view
        evidence, trust = None, view.astype(np.float32)
        if self.network is not None:
            evidence, trust = read_evidence(self.network, image, self._known, view)
        return Sight(pose, image, evidence, trust, {"likeness": self._likeness(image, trust)})

    def _likeness(self, image: Array, trust: Array) -> float:
        """The correlation with the template, where the scan is trusted."""
        seen, weights = (
            coarsened(Volume(array, self.grid.affine)).array for array in (image * trust, trust)
        )
        if weights.mean() < 0.02:
            return 0.0
        pair = [(seen / (weights + 1e-3)).ravel(), self.template.array.ravel()]
        moments = np.cov(pair, aweights=np.square(weights.ravel()), bias=True)
        return float(moments[0, 1] / np.sqrt(moments[0, 0] * moments[1, 1] + 1e-9))

    def _correction(self, sight: Sight) -> tuple[Array, float]:
        """The move that lays the mean shape on the trusted evidence, and its length in mm."""
        still = np.eye(len(sight.pose))
        if sight.evidence is None:
            return still, 0.0
        likely, trust = sight.evidence[1:] > np.log(0.5), Volume(sight.trust, self.grid.affine)
        outline = [boundary_points(trust.with_array(mask), 150) for mask in likely]
        outline = [points[sample(trust, points) > 0.7] for points in outline]
        points = np.concatenate(outline)
        if len(points) < 50:
            return still, 0.0
        template = [trust.with_array(field) for field in self.mean]
        change = refine_pose(outline, template, still, rounds=5)
        if not 1 / _MOST_RESCALING < scale_of(change) < _MOST_RESCALING:
            change = refine_pose(outline, template, still, scale=False, rounds=5)
        if self.grid.ndim == 3 and (flat := thick_axis(self.grid.spacing)) is not None:
            # A few thick slices leave the tilt open.
            change = levelled(change, flat, np.eye(3)[flat])
        return change, float(np.linalg.norm(apply(change, points) - points, axis=1).mean())


def crop(scan: Volume, window: Window, posed: Grid, margin: float) -> Volume:
    """The windowed part of the scan that a posed working grid needs, at no finer a spacing."""
    part = scan.cropped(scan.grid.box_around(posed.corners(), margin + posed.spacing.max()))
    return shrink(part, np.full(scan.ndim, posed.spacing.min() * 0.85), window)


def coarseness(scan: Grid, grid: Grid) -> Array:
    """How many working voxels each side of the scan's spans; 1 for thick slices."""
    thick = np.arange(scan.ndim) == thick_axis(scan.spacing)
    return np.where(thick, 1, scan.spacing / grid.spacing.min())


def unblended(scan: Volume, grid: Grid) -> Volume:
    """The scan with its coarse voxels split in two, so that interpolation keeps their values.

    Labels are drawn on those voxels, and blending hides which of them is bone or fluid.
    """
    repeats, array = np.where(coarseness(scan.grid, grid) > 1.25, 2, 1), scan.array
    for axis, count in enumerate(repeats):
        array = array.repeat(count, axis)
    return Volume(array, scan.affine @ affine_of(np.diag(1 / repeats), (1 / repeats - 1) / 2))


def surroundings(grid: Grid, mean: Array) -> Array:
    """The voxels in and near the mean shape, whose values set the local intensity scale."""
    if len(mean) == 0:
        return np.ones(grid.shape, bool)
    nearest = mean.min(axis=0)
    return np.asarray(nearest < max(nearest.min(), 0) + 0.12 * np.max(grid.spacing * grid.shape))


def coarsened(volume: Volume) -> Volume:
    """At most 16 voxels along the longest side."""
    side = float(np.max(volume.spacing * volume.array.shape))
    return shrink(volume, np.full(volume.ndim, side / 16), np.asarray)
