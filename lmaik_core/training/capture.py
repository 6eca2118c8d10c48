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
from ..maths.rotations import Array, from_axes, norm
from ..maths.signals import runs, slope, spline, windows
from ..pipeline.features import ground_level
from ..rig.body import Body
from ..rig.figure import FEET, HEAD, HIPS, TOES, forward_kinematics

FPS = 24
SHORTEST = 25  # frames
STILL = 0.14  # m/s

_RECIPE = 2  # raise this when a change here outdates cached takes


@dataclass(frozen=True, eq=False)
class Takes:
    """Unbroken stretches of good capture, end to end, at `FPS` and in metres."""

    axes: Array  # (frames, SEGMENTS, 2, 3): the first two columns of each world rotation
    joints: Array  # (frames, JOINTS, 3)
    ground: Array  # (frames,) the height of a standing ankle
    lengths: Array  # (takes,)


def prepare(folders: list[Path], work_dir: Path) -> Takes:
    """The usable capture in some folders. It is cached in `work_dir`, beside a report of what was dropped and why."""
    paths = []
    for folder in folders:
        if not (found := sorted(path for path in folder.rglob("*") if path.suffix.lower() == ".bvh")):
            raise LmaikError(f"{folder}: no BVH files here")
        paths += found
    stamp = repr([_RECIPE, *((str(path.resolve()), path.stat().st_size, path.stat().st_mtime_ns) for path in paths)])
    cache = work_dir / f"takes-{hashlib.sha256(stamp.encode()).hexdigest()[:12]}.npz"
    if cache.exists():
        with np.load(cache) as stored:
            return Takes(**stored)

    pieces: list[Takes] = []
    lines, dropped = [], defaultdict[str, float](float)
    for path in tqdm(paths, desc="Preparing", unit="clip"):
        try:
            kept, lost = _clean_takes(path)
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
    print(f"Kept {len(takes.ground) / FPS / 60:.1f} minutes from {len(paths)} clips. Dropped (see dropped.txt):")
    for reason, total in dropped.items():
        print(f"  {total / FPS / 60:.1f} minutes {reason}")
    packed = io.BytesIO()
    np.savez(packed, **vars(takes))
    write_bytes(cache, packed.getvalue())
    return takes


def _clean_takes(path: Path) -> tuple[list[Takes], dict[str, int]]:
    """The good stretches of one clip, and how many frames were lost for each reason."""
    axes, joints = _on_figure(path)
    ankles = joints[:, FEET]
    standing = norm(slope(ankles)).min(axis=1) * FPS < 2 * STILL
    ground = ground_level(ankles, FPS)

    jolt = norm(slope(np.diff(joints, axis=0, prepend=joints[:1]))).max(axis=1)
    flip = norm(np.diff(axes, axis=0, prepend=axes[:1]))[:, : FEET.start - 2].max(axis=(1, 2))
    heights = joints[..., 1] - ground[:, None]
    faults = {
        "of glitches": _widen((jolt > 0.14) | (flip > 1.0), 2),
        "lying, crawling or upside down": _widen((heights[:, HIPS] < 0.15) | (heights[:, HEAD] < 0.35), 6),
        "with no foot on the ground": ~_widen(standing, FPS),
    }
    good, lost = np.ones(len(joints), bool), {}
    for reason, bad in faults.items():
        lost[reason] = int((good & bad).sum())
        good &= ~bad
    axes, joints, ground = (values.astype(np.float32) for values in (axes, joints, ground))
    edges = runs(good)
    kept = [
        Takes(axes[start:end], joints[start:end], ground[start:end], np.array([end - start]))
        for start, end in edges
        if end - start >= SHORTEST
    ]
    lost["in stretches under a second"] = int(good.sum()) - sum(len(take.ground) for take in kept)
    return kept, {reason: frames for reason, frames in lost.items() if frames}


def _on_figure(path: Path) -> tuple[Array, Array]:
    """A clip's rotations, and the joints that they give the figure when it stands in the performer's footprints."""
    clip = read_bvh(path)
    body, motion = Body(clip.skeleton, clip.bone_map), clip.motion()
    times = np.arange(0, len(motion.heads) - 1 + 1e-3, round(motion.fps / FPS, 4))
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


def _widen(values: Array, radius: int) -> Array:
    return windows(values, radius).max(axis=1)[:, 0]
