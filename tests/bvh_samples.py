"""BVH text built with scipy, and a plain reader of it: an oracle that shares no code with the product."""

from dataclasses import dataclass

import numpy as np
from rig_families import Build, build_rig
from scipy.spatial.transform import Rotation

POSITIONS = ["Xposition", "Yposition", "Zposition"]


@dataclass
class Sample:
    names: list
    parents: list
    offsets: np.ndarray
    channels: list  # None for an End Site
    values: np.ndarray

    def text(self):
        def joint(index, depth):
            pad, children = "  " * depth, [c for c, parent in enumerate(self.parents) if parent == index]
            channels = self.channels[index]
            kind = "ROOT" if self.parents[index] < 0 else "JOINT"
            yield pad + ("End Site" if channels is None else f"{kind} {self.names[index]}")
            yield pad + "{"
            yield pad + "  OFFSET " + " ".join(f"{value:.7g}" for value in self.offsets[index])
            if channels is not None:
                yield pad + " ".join(["  CHANNELS", str(len(channels)), *channels])
            for child in children:
                yield from joint(child, depth + 1)
            yield pad + "}"

        roots = [line for index, parent in enumerate(self.parents) if parent < 0 for line in joint(index, 0)]
        rows = [" ".join(f"{value:.9f}" for value in row) for row in self.values]
        return "\n".join(["HIERARCHY", *roots, "MOTION", f"Frames: {len(rows)}", "Frame Time: 0.0333333", *rows, ""])

    def save(self, path):
        path.write_text(self.text(), encoding="utf-8")
        return path

    def columns(self, name, kind):
        labels = [(joint, label) for joint, own in zip(self.names, self.channels, strict=True) for label in own or ()]
        return [column for column, (joint, label) in enumerate(labels) if joint == name and kind in label]

    def world(self):
        """Positions by joint name, each (frames, 3)."""
        turns, places = [], []
        for name, parent, offset, channels in zip(self.names, self.parents, self.offsets, self.channels, strict=True):
            place = np.tile(offset, (len(self.values), 1))
            axes = ["XYZ".index(label[0]) for label in channels or () if "position" in label]
            place[:, axes] = self.values[:, self.columns(name, "position")]
            turn = Rotation.identity(len(self.values))
            if order := "".join(label[0] for label in channels or () if "rotation" in label):
                turn = Rotation.from_euler(order, self.values[:, self.columns(name, "rotation")], degrees=True)
            turns.append(turn if parent < 0 else turns[parent] * turn)
            places.append(place if parent < 0 else places[parent] + turns[parent].apply(place))
        return dict(zip(self.names, places, strict=True))


def parse(text):
    header, frames = text.split("MOTION")
    names, parents, offsets, channels, stack = [], [], [], [], [-1]
    for line in header.splitlines()[1:]:
        word, _, rest = line.strip().partition(" ")
        if word in ("ROOT", "JOINT", "End"):
            names.append(f"{names[stack[-1]]}_end" if word == "End" else rest)
            parents.append(stack[-1])
            channels.append(None)
            stack.append(len(names) - 1)
        elif word == "OFFSET":
            offsets.append([float(value) for value in rest.split()])
        elif word == "CHANNELS":
            channels[-1] = rest.split()[1:]
        elif word == "}":
            stack.pop()
    rows = [row.split() for row in frames.strip().splitlines()[2:]]
    return Sample(names, parents, np.array(offsets), channels, np.array(rows, float))


def sample(family="unity", order="ZXY", frames=4, scale=100.0, all_positions=False, swing=15.0):
    """A family's skeleton in a seeded random motion. Leaves get End Sites."""
    skeleton, _ = build_rig(family, Build(arm_drop=30))
    rotations, rows = [f"{axis}rotation" for axis in order], []

    def add(bone, parent):
        above, index, head = skeleton.parents[bone], len(rows), skeleton.heads[bone]
        channels = POSITIONS + rotations if above < 0 or all_positions else rotations
        end = skeleton.names[bone].endswith("_end")
        rows.append(
            (skeleton.names[bone], parent, head - skeleton.heads[above] * (above >= 0), None if end else channels)
        )
        children = [child for child, its_parent in enumerate(skeleton.parents) if its_parent == bone]
        for child in children:
            add(child, index)
        if not children and not end:
            rows.append((f"{skeleton.names[bone]}_end", index, skeleton.tails[bone] - head, None))

    for root in np.flatnonzero(np.array(skeleton.parents) < 0):
        add(root, -1)
    names, parents, offsets, channels = map(list, zip(*rows, strict=True))
    offsets = np.array([[float(f"{scale * value:.6g}") for value in offset] for offset in offsets])
    random = np.random.default_rng(0)
    result = Sample(
        names, parents, offsets, channels, random.normal(0, swing, (frames, sum(len(c or ()) for c in channels)))
    )
    for name, parent, offset in zip(names, parents, offsets, strict=True):
        if columns := result.columns(name, "position"):
            result.values[:, columns] = offset + (parent < 0) * scale * np.linspace(0, (0.3, 0, 1), frames)
    return result


def along_x(frames):
    """The same skeleton as Maya and the Bandai-Namco data have it: a dummy root, and offsets that are no pose.

    `frames` are the sample's own; each joint's axes are turned at random, and its channels undo that.
    """
    result = sample(frames=len(frames.values), all_positions=True)
    axes = Rotation.random(len(result.names), random_state=1)
    for joint, (name, parent) in enumerate(zip(result.names, result.parents, strict=True)):
        above = axes[parent].inv() if parent >= 0 else Rotation.identity()
        result.offsets[joint] = above.apply(result.offsets[joint]).round(4)
        if result.channels[joint]:
            turn = Rotation.from_euler("ZXY", frames.values[:, frames.columns(name, "rotation")], degrees=True)
            result.values[:, result.columns(name, "rotation")] = (above * turn * axes[joint]).as_euler("ZXY", True)
            if parent >= 0:
                result.values[:, result.columns(name, "position")] = result.offsets[joint]
    return under_dummy_root(result)


def under_dummy_root(body):
    values = np.hstack([np.zeros((len(body.values), 6)), body.values])
    channels = [[*POSITIONS, "Zrotation", "Xrotation", "Yrotation"], *body.channels]
    parents = [-1, *(parent + 1 for parent in body.parents)]
    return Sample(["Reference", *body.names], parents, np.vstack([np.zeros(3), body.offsets]), channels, values)
