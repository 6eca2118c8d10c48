"""BVH files as a standing humanoid and its motion."""

import re
from functools import cached_property
from pathlib import Path

import numpy as np

from ..errors import LmaikError
from ..maths.rotations import IDENTITY, Array, compose, inverse, rotate
from ..motion import Motion
from ..rig.body import Body
from ..rig.mapping import check_overrides
from ..rig.mapping.calibration import FRAMES_TO_TELL, starts_with_calibration
from ..rig.mapping.stance import Z_UP_TO_Y_UP, is_shrugged, landmarks, standing_turn
from ..rig.mapping.standing import FRAMES_TO_COMPARE
from ..rig.skeleton import BoneMap, Skeleton
from .bvh_channels import channel_values
from .bvh_frames import check_size, format_bvh, parse_frames
from .bvh_hierarchy import Hierarchy, parse_hierarchy
from .bvh_rest import Rest, rest_from_frames, rest_from_offsets
from .files import blame, read_bytes, write_bytes

BVH_FILES = "*.[bB][vV][hH]"  # a pattern for `Path.glob`

_MOTION = re.compile(r"\}\s*MOTION\b", re.IGNORECASE)


class Bvh:
    """A humanoid's hierarchy and frames. The frames are parsed when first needed, so a rig's are usually ignored."""

    def __init__(self, source: str, hierarchy: Hierarchy, frames: str = "", overrides: BoneMap | None = None) -> None:
        self.source, self.hierarchy, self._frames_text = source, hierarchy, frames
        overrides = overrides or {}
        check_overrides(hierarchy.names, overrides)
        rest = rest_from_offsets(hierarchy, tuple(overrides.items()))
        has_frames = re.search(r"(?i)Time\s*:\s*\S+\s+\S", frames)
        if isinstance(rest, LmaikError) and not has_frames:
            raise LmaikError(str(rest))
        if isinstance(rest, LmaikError) or is_shrugged(rest.skeleton, rest.bone_map):
            if isinstance(rest, LmaikError) or has_frames:
                values = self._frames[0]
                poses = hierarchy.pose(values[:: 1 + len(values) // FRAMES_TO_COMPARE])
            else:
                poses = rest.rotations[None], rest.skeleton.heads[None]
            try:
                rest = rest_from_frames(hierarchy, *poses, overrides)
            except LmaikError as error:
                raise LmaikError(f"neither the offsets nor any frame is a humanoid standing Y up. {error}") from error
        self.rest: Rest = rest
        self.skeleton, self.bone_map = rest.skeleton, rest.bone_map

    @classmethod
    def from_skeleton(cls, source: str, skeleton: Skeleton) -> "Bvh":
        """A rig with no frames, for writing the motion of a skeleton that came from no file."""
        return cls(source, Hierarchy.from_skeleton(skeleton))

    @cached_property
    def body(self) -> Body:
        with blame(self.source):
            return Body(self.skeleton, self.bone_map)

    @cached_property
    def _frames(self) -> tuple[Array, float]:
        return parse_frames(self._frames_text, self.hierarchy)

    @property
    def fps(self) -> float:
        with blame(self.source):
            return self._frames[1]

    def motion(self, frame_start: int | None = None, frame_end: int | None = None) -> Motion:
        """Every joint's motion, Y up: all of it, or a range of frames. The first frame is 1.

        If that is a calibration pose, the second frame is given in its place.
        """
        with blame(self.source):
            values, fps = self._frames
            first, last = 1 if frame_start is None else frame_start, len(values) if frame_end is None else frame_end
            if not 1 <= first <= last <= len(values):
                raise LmaikError(f"frames {first} to {last} are asked for, and the clip has 1 to {len(values)}")
        rows = values[first - 1 : last]
        if first == 1 and starts_with_calibration(self.skeleton, self.bone_map, self._pose(values[:FRAMES_TO_TELL])[1]):
            rows = np.concatenate([values[1:2], rows[1:]])
        rotations, heads = self._pose(rows)
        rotations = compose(rotations, inverse(self.rest.rotations))
        return Motion(self.skeleton, tuple(range(len(self.skeleton.names))), rotations, heads, fps, first)

    def _pose(self, values: Array) -> tuple[Array, Array]:
        rotations, heads = self.hierarchy.pose(values)
        if self._upright is IDENTITY:
            return rotations, heads
        return compose(self._upright, rotations), rotate(self._upright, heads)

    @cached_property
    def _upright(self) -> Array:
        """A rig that is built along Z may move so too, as Blender exports it, or be stood up by its root."""
        values = self._frames[0]
        heads = self.hierarchy.pose(values[:: 1 + len(values) // 100])[1]
        at = landmarks(self.skeleton, self.bone_map, heads)
        _, y, z = (at["upper_arm"] - at["foot"]).mean(axis=(0, 1))
        return Z_UP_TO_Y_UP if self.rest.z_up and z > y else standing_turn(self.skeleton, self.bone_map, heads)


def read_bvh(path: Path | str, overrides: BoneMap | None = None) -> Bvh:
    """Read a rig or a clip. `overrides` correct the bone map, as in `map_bones`."""
    with blame(path):
        text = read_bytes(Path(path)).decode("utf-8-sig", errors="surrogateescape")
        if "\0" in text[:100]:
            raise LmaikError("this is not UTF-8 text; if it is a BVH file, save it as UTF-8")
        match = _MOTION.search(text)
        header, frames = (text[: match.start() + 1], text[match.end() :]) if match else (text, "")
        return Bvh(str(path), parse_hierarchy(header), frames, overrides)


def write_bvh(path: Path | str, rig: Bvh, motion: Motion) -> None:
    """Write a motion of `rig.skeleton`, Y up, with the rig's own hierarchy, offsets and channel order."""
    with blame(path):
        if motion.skeleton.names != rig.skeleton.names:
            raise LmaikError(f"the motion is not on the skeleton of {rig.source}")
        check_size(len(motion.heads), rig.hierarchy)
        hierarchy, values = channel_values(rig.hierarchy, rig.rest, motion)
    write_bytes(Path(path), format_bvh(hierarchy, values, motion.fps))
