"""Folders of BVH on any skeleton, turned into clean takes of the canonical figure."""

import hashlib
import io
from collections import defaultdict
from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from tqdm import tqdm

from ..errors import LmaikError
from ..formats.bvh import read_bvh
from ..formats.files import write_bytes
from ..maths.rotations import Array, dot, from_axes, norm
from ..maths.signals import runs, slope, smooth, spline, widen
from ..plan.terrain import standing_level
from ..rig.figure import CHEST, FEET, HANDS, HEAD, HIPS, KNEES, SPINE, TOES, forward_kinematics

FPS = 24
SHORTEST = 25  # frames
STILL = 0.14  # m/s

_RECIPE = 5  # raise this when a change here outdates cached takes
_JOLT = 0.14  # m: a change of velocity in one frame that no body makes
_JOLT_PER_SPEED = 0.02  # s: a runner's feet may jolt by this much more
_FLIP = 1.0  # the chord of 60 degrees
_WRUNG = -0.5  # the cosine of 120 degrees
_LOWEST_JOINT = -0.07  # m: a wrist on the floor, from a standing ankle


@dataclass(frozen=True, eq=False)
class Takes:
    """Unbroken stretches of good capture, end to end, at `FPS` and in metres."""

    axes: Array  # (frames, SEGMENTS, 2, 3): the first two columns of each world rotation
    joints: Array  # (frames, JOINTS, 3)
    ground: Array  # (frames,) the height of a standing ankle
    lengths: Array  # (takes,)
    sources: Array  # (takes,) which folder each is from
    performers: Array  # (takes,) the same for files of one folder whose names agree up to the first underscore


def prepare(folders: list[Path], work_dir: Path) -> Takes:
    """The usable capture in some folders. It is cached in `work_dir`, beside a report of what was dropped and why."""
    clips = []
    for source, folder in enumerate(folders):
        if not (found := sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".bvh")):
            raise LmaikError(f"{folder}: no BVH files here")
        clips += [(source, path) for path in found]
    stamps = [(source, str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for source, path in clips]
    cache = work_dir / f"takes-{hashlib.sha256(repr([_RECIPE, *stamps]).encode()).hexdigest()[:12]}.npz"
    if cache.exists():
        with np.load(cache) as stored:
            return Takes(**stored)

    pieces: list[Takes] = []
    performers: dict[tuple[int, str], int] = {}
    lines, dropped = [], defaultdict[str, float](float)
    for source, path in tqdm(clips, desc="Preparing", unit="clip"):
        performer = performers.setdefault((source, path.stem.partition("_")[0]), len(performers))
        try:
            kept, lost = clean_takes(path, source, performer)
        except LmaikError as error:
            lines.append(f"{path}: unusable: {str(error).removeprefix(f'{path}: ')}")
            tqdm.write(lines[-1])
            continue
        pieces += kept
        for reason, frames in lost.items():
            dropped[reason] += frames
            lines.append(f"{path}: {frames / FPS:.1f} s {reason}")
    write_bytes(work_dir / "dropped.txt", "\n".join(lines).encode(errors="backslashreplace"))
    if not pieces:
        raise LmaikError(f"No usable motion in {', '.join(map(str, folders))}; see {work_dir / 'dropped.txt'}")

    takes = Takes(*(np.concatenate([getattr(piece, field.name) for piece in pieces]) for field in fields(Takes)))
    print(
        f"Kept {len(takes.ground) / FPS / 60:.1f} minutes from {len(clips)} clips."
        + " Dropped (see dropped.txt):" * bool(dropped)
    )
    for reason, total in dropped.items():
        print(f"  {total / FPS / 60:.1f} minutes {reason}")
    packed = io.BytesIO()
    np.savez(packed, **vars(takes))
    write_bytes(cache, packed.getvalue())
    return takes


def at_rest(joints: Array) -> Array:
    """(frames, 4): whether each ankle and each toe rests."""
    speeds = norm(slope(joints[:, FEET.start : TOES.stop])) * FPS
    # Capture that was fitted to another body slips in proportion to its travel, and a runner's heel never quite stops.
    slip = 0.17 * norm(slope(joints[:, HIPS]))[:, None] * FPS
    return speeds < STILL * np.array([1, 1, 1.4, 1.4]) + slip


def clean_takes(path: Path, source: int = 0, performer: int = 0) -> tuple[list[Takes], dict[str, int]]:
    """The good stretches of one clip, and how many frames were lost for each reason."""
    axes, joints = _on_figure(path)
    resting = at_rest(joints)
    # Someone who lies with their feet in the air is not standing on anything.
    lowest = joints[:, [HIPS, HEAD, *range(KNEES.start, HANDS.stop)], 1].min(axis=1)
    ground = standing_level(joints[:, FEET, 1], resting[:, :2] | resting[:, 2:], FPS)
    ground = np.minimum(ground, smooth(lowest, 0.2 * FPS) - _LOWEST_JOINT)

    jolt = norm(slope(np.diff(joints, axis=0, prepend=joints[:1]))).max(axis=1)
    speed = np.minimum(norm(slope(joints[:, HIPS])) * FPS, 7)
    flip = norm(np.diff(axes, axis=0, prepend=axes[:1]))[:, : HANDS.start].max(axis=(1, 2))
    wrung = dot(axes[:, [SPINE, CHEST, HEAD]], axes[:, [HIPS, SPINE, CHEST]])
    faults = {
        "of glitches": widen((jolt > _JOLT + _JOLT_PER_SPEED * speed) | (flip > _FLIP), 2),
        "with the back or the neck wrung": widen(wrung.min(axis=(1, 2)) < _WRUNG, 2),
        "with no foot at rest": ~widen(resting.max(axis=1), FPS),
    }
    good, lost = np.ones(len(joints), bool), {}
    for reason, bad in faults.items():
        lost[reason] = int((good & bad).sum())
        good &= ~bad
    axes, joints, ground = (values.astype(np.float32) for values in (axes, joints, ground))
    kept = [
        Takes(axes[start:end], joints[start:end], ground[start:end], *np.array([[end - start], [source], [performer]]))
        for start, end in runs(good)
        if end - start >= SHORTEST
    ]
    lost["in stretches under a second"] = int(good.sum()) - sum(len(take.ground) for take in kept)
    return kept, {reason: frames for reason, frames in lost.items() if frames}


def _on_figure(path: Path) -> tuple[Array, Array]:
    """A clip's rotations, and the joints that they give the figure when it stands in the performer's footprints."""
    clip = read_bvh(path)
    body, motion = clip.body, clip.motion()
    first = int(np.array_equal(motion.heads[:1], motion.heads[1:2]))  # a repeat stands in for a calibration pose
    times = np.arange(first, len(motion.heads) - 1 + 1e-3, round(motion.fps / FPS, 4))
    if len(times) < SHORTEST:
        raise LmaikError("shorter than a second")
    columns = spline(body.figure_pose(motion), times)
    rotations = from_axes(columns[..., 0], columns[..., 1])
    ankles = spline(body.joints(motion)[:, FEET], times) / body.scale
    joints = forward_kinematics(rotations)
    gaps = ankles - joints[:, FEET]
    joints = joints + gaps.mean(axis=1, keepdims=True)
    for part in (FEET, TOES):
        joints[:, part] += gaps - gaps.mean(axis=1, keepdims=True)
    return rotations[..., :2].swapaxes(-1, -2), joints
