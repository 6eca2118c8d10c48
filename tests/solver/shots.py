"""Bodies, seeded shots and measurements that the solver's tests share. Lengths are in metres."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from lmaik_core.formats.shot_file import read_shot
from lmaik_core.rig.body import JOINTS, Body
from lmaik_core.rig.figure import FEET, KNEES, THIGHS
from lmaik_core.rig.mannequin import mannequin_skeleton
from lmaik_core.rig.mapping import map_bones
from lmaik_core.shot import EFFECTORS, Shot, Style, Track
from lmaik_core.solve import solve

SKELETON = mannequin_skeleton()
BODY = Body(SKELETON, map_bones(SKELETON))
STAND = {
    "left_hand": np.array([0.24, 0.93, 0.06]),
    "right_hand": np.array([-0.24, 0.93, 0.06]),
    "left_foot": np.array([0.11, 0.08, 0.0]),
    "right_foot": np.array([-0.11, 0.08, 0.0]),
}
SOLES = ("left_foot", "right_foot", "left_toe", "right_toe")


def track(keys, **options):
    return Track(np.array(list(keys)), np.array(list(keys.values()), float), **options)


def shot(end=50, *, free=(), style=None, **keys_or_options):
    """Standing, but for the targets given as {frame: offset from standing}, and those left `free`."""
    tracks = {name: track({1: place}) for name, place in STAND.items() if name not in free}
    options = {}
    for name, value in keys_or_options.items():
        if isinstance(value, dict):
            tracks[name] = track({frame: STAND.get(name, 0) + np.array(offset) for frame, offset in value.items()})
        else:
            options[name] = value
    return Shot(tracks, 1, end, style=style or Style(), **options)


def travel(way, end=100, **options):
    keys = {name: {1: (0, 0, 0), end: way} for name in EFFECTORS if name not in options.get("free", ())}
    return shot(end, **keys, **options)


def random_shot(seed):
    """Reachable keys at random frames: both hands gesture while the feet hold and step."""
    random = np.random.default_rng(seed)
    end = int(random.integers(40, 110))

    def frames(count):
        return np.sort(random.choice(np.arange(1, end + 1, 9), count, replace=False)).tolist()

    keys = {}
    for side, sign in (("left", 1), ("right", -1)):
        reaches = random.uniform((-0.1, 0, 0.1), (0.25, 0.65, 0.3), (3, 3)) * (sign, 1, 1)
        keys[f"{side}_hand"] = dict(zip(frames(3), reaches, strict=True))
    leaves = int(random.integers(2, end - 30))
    step = random.uniform((0, 0, -0.3), (0.2, 0, 0.3))
    keys["left_foot"] = {leaves: (0, 0, 0), leaves + int(random.integers(10, 28)): step}
    return shot(end, style=Style(*random.uniform(0, 1, 4).tolist()), seed=int(random.integers(3)), **keys)


def example(name):
    return read_shot(Path(__file__).parents[2] / "examples" / f"{name}.json").shot


def styled(base, **sliders):
    return replace(base, style=replace(base.style, **sliders))


class Take:
    """A solved shot; `take["left_hand"]` is that joint's path."""

    def __init__(self, asked, body=BODY):
        self.shot, self.body = asked, body
        self.motion = solve(body, asked)
        self.turns, self.joints = body.joint_poses(self.motion)

    def __getitem__(self, joint):
        return self.joints[:, JOINTS.index(joint)]

    def turn(self, joint):
        return self.turns[:, JOINTS.index(joint)]

    def key_miss(self):
        start, end = self.shot.frame_start, self.shot.frame_end
        return max(
            length(self[name][frame - start] - position)
            for name, keys in self.shot.tracks.items()
            for frame, position in zip(keys.frames, keys.positions, strict=True)
            if name in JOINTS and start <= frame <= end
        )

    def slide(self):
        """The mean speed of whichever ankle or toe is stillest."""
        return np.min([length(np.diff(self[name], axis=0)) for name in SOLES], axis=0).mean() * self.shot.fps

    def steps(self):
        """(landing frame, foot, distance) for each step, in order."""
        found = []
        for foot in ("left_foot", "right_foot"):
            moving = length(np.diff(self[foot], axis=0)) > 1e-4
            for start, end in np.flatnonzero(np.diff(moving, prepend=False, append=False)).reshape(-1, 2):
                found.append((end, foot, length(self[foot][end] - self[foot][start])))
        return sorted(step for step in found if step[2] > 0.03)

    def bend(self, first, middle, last):
        """Degrees away from straight at the middle joint."""
        a, b = self[middle] - self[first], self[last] - self[middle]
        return np.degrees(np.arccos(((a * b).sum(-1) / length(a) / length(b)).clip(-1, 1)))

    def yaw(self, pair="thigh"):
        """Degrees to the left, of the line between a pair of joints."""
        across = self[f"left_{pair}"] - self[f"right_{pair}"]
        return np.degrees(np.unwrap(np.arctan2(-across[:, 2], across[:, 0])))

    def lean(self):
        trunk = self["neck"] - self["hips"]
        return np.degrees(np.arccos(trunk[:, 1] / length(trunk)))

    def legs_apart(self):
        return legs_apart(self.joints)

    def jolt(self):
        """The largest change of any joint's velocity from one frame to the next."""
        return length(np.diff(self.joints, n=2, axis=0)).max()


def legs_apart(joints):
    """The least distance between the legs' centre lines, from mid-thigh down."""
    share = np.linspace(0, 1, 9)[:, None, None, None]
    hips, knees, ankles = (joints[:, part] for part in (THIGHS, KNEES, FEET))
    points = np.concatenate([knees + share / 2 * (hips - knees), knees + share * (ankles - knees)])
    return length(points[:, None, :, 0] - points[None, :, :, 1]).min()


def length(vectors):
    return np.linalg.norm(vectors, axis=-1)


def apart(a, b):
    return length(a.joints - b.joints)
