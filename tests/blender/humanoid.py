"""The bones of a plain humanoid, for tests to change."""

from mathutils import Vector

_TRUNK = {
    "Hips": (None, (0, 0, 0.97), (0, 0, 1.07)),
    "Spine": ("Hips", (0, 0, 1.07), (0, 0, 1.2)),
    "Spine1": ("Spine", (0, 0, 1.2), (0, 0, 1.33)),
    "Spine2": ("Spine1", (0, 0, 1.33), (0, 0.01, 1.48)),
    "Neck": ("Spine2", (0, 0.01, 1.48), (0, 0, 1.57)),
    "Head": ("Neck", (0, 0, 1.57), (0, 0, 1.75)),
}
_LEFT = {
    "Shoulder": ("Spine2", (0.04, 0.01, 1.43), (0.18, 0.01, 1.42)),
    "Arm": ("Shoulder", (0.18, 0.01, 1.42), (0.46, 0.02, 1.42)),
    "ForeArm": ("Arm", (0.46, 0.02, 1.42), (0.71, 0.01, 1.42)),
    "Hand": ("ForeArm", (0.71, 0.01, 1.42), (0.8, 0.01, 1.42)),
    "HandIndex1": ("Hand", (0.8, 0, 1.42), (0.85, 0, 1.42)),
    "UpLeg": ("Hips", (0.09, 0, 0.91), (0.09, -0.01, 0.49)),
    "Leg": ("UpLeg", (0.09, -0.01, 0.49), (0.09, 0.015, 0.08)),
    "Foot": ("Leg", (0.09, 0.015, 0.08), (0.09, -0.11, 0.02)),
    "ToeBase": ("Foot", (0.09, -0.11, 0.02), (0.09, -0.18, 0.02)),
}


def human():
    """A T-pose with Mixamo's names, as {name: [parent, head, tail]}, for a test to change before `make_rig`."""
    bones = {name: [parent, Vector(head), Vector(tail)] for name, (parent, head, tail) in _TRUNK.items()}
    for side, sign in (("Left", 1), ("Right", -1)):
        for name, (parent, *points) in _LEFT.items():
            mirrored = [Vector((sign * x, y, z)) for x, y, z in points]
            bones[side + name] = [parent if parent in _TRUNK else side + parent, *mirrored]
    return bones


def with_root(bones):
    bones["Hips"][0] = "Root"
    return {"Root": [None, Vector(), Vector((0, 0.3, 0))], **bones}


def without(bones, *names):
    """Children of a removed bone hang from its parent."""
    for name in names:
        parent = bones.pop(name)[0]
        for bone in bones.values():
            bone[0] = parent if bone[0] == name else bone[0]
    return bones


def both(*names):
    return [side + name for name in names for side in ("Left", "Right")]
