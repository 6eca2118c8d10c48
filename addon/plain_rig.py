"""A stand-in for a rig that an exporter cannot take as it is: one plain tree of bones, keyed on every frame."""

from graphlib import TopologicalSorter

import numpy as np
from bpy.types import ArmatureModifier, Bone, Context, Object, Scene

from ..lmaik_core.maths.rotations import Array, continuous, from_axes, inverse, rotate, to_quaternion
from ..lmaik_core.motion import Motion
from ..lmaik_core.rig.skeleton import Skeleton
from .scene import actions
from .scene.character import RIGIFY_PREFIX, read_matrices
from .scene.character import _is_rigify as is_rigify
from .scene.new_armature import add_armature
from .scene.playback import play
from .scene.transforms import TO_CORE
from .take.channels import Series, dense_curves
from .take.curves import write_curves

_STILL = 1e-5  # of the rig's size: a joint that strays less than this from its parent needs no location curves


def _rigify_parents(rig: Object, meshes: list[Object]) -> dict[Bone, Bone | None]:
    """The root, the deforming bones and those that carry a prop, each under the nearest other one."""
    bones = rig.data.bones
    named = {"root", *(mesh.parent_bone for mesh in meshes if mesh.parent == rig and mesh.parent_type == "BONE")}
    kept = dict.fromkeys(bone for bone in bones if bone.use_deform or bone.name in named)

    def parent(bone: Bone) -> Bone | None:
        for ancestor in (*bone.parent_recursive, bones.get("root", bone)):
            # Rigify hangs a limb from the ORG twin of the bone that it belongs to.
            for candidate in (bones.get(ancestor.name.replace(RIGIFY_PREFIX, "DEF-", 1)), ancestor):
                if candidate in kept and bone not in (candidate, *candidate.parent_recursive):
                    return candidate
        return None

    return {bone: parent(bone) for bone in kept}


def _tree(rig: Object, meshes: list[Object]) -> dict[str, str | None]:
    """Each exported bone's parent, with parents first."""
    parents = _rigify_parents(rig, meshes) if is_rigify(rig) else {bone: bone.parent for bone in rig.data.bones}
    order = TopologicalSorter({bone: [parent] if parent else [] for bone, parent in parents.items()}).static_order()
    return {bone.name: parents[bone].name if parents[bone] else None for bone in order}


def _frames(scene: Scene) -> Array:
    return np.arange(scene.frame_start, scene.frame_end + 1.0)


def _sample(scene: Scene, rig: Object, tree: dict[str, str | None], for_bvh: bool) -> tuple[Motion, Array]:
    """The rig's motion in world space, and its bones' Z axes at rest."""
    names, space = tuple(tree), TO_CORE if for_bvh else np.eye(4)
    columns = [rig.pose.bones.find(name) for name in names]
    (rows,) = play(
        scene, _frames(scene), [rig], lambda at: [at.matrix_world, *read_matrices(at.pose.bones, "matrix")[columns]]
    )
    worlds, poses = rows[:, 0], rows[:, 1:]
    poses = (space @ worlds)[:, None] @ poses
    bones = [rig.data.bones[name] for name in names]
    rest = space @ worlds[0] @ np.array([bone.matrix_local for bone in bones])
    # BVH readers disagree on whether a root's position adds to its offset, unless that is zero.
    heads = rest[:, :3, 3] - for_bvh * rest[0, :3, 3]
    tails = heads + rest[:, :3, 1] * [[bone.length] for bone in bones]
    skeleton = Skeleton(names, tuple(names.index(parent) if parent else -1 for parent in tree.values()), heads, tails)
    # Taken about each bone's own axes, so that stretch along it drops out and leaves its direction true.
    turns = from_axes(poses[..., :3, 1], poses[..., :3, 2]) @ inverse(from_axes(rest[:, :3, 1], rest[:, :3, 2]))
    return Motion(skeleton, tuple(range(len(names))), turns, poses[..., :3, 3], fps=1), rest[:, :3, 2]


def plain_copy(context: Context, rig: Object, meshes: list[Object], for_bvh: bool) -> tuple[Object, bool]:
    """A new armature that moves as the rig does, and whether any joint but its root slides.

    The object's transform goes into the bones. With `for_bvh`, the armature's own axes are Y up.
    """
    motion, z_axes = _sample(context.scene, rig, _tree(rig, meshes), for_bvh)
    skeleton, frames = motion.skeleton, _frames(context.scene)
    copy = add_armature(context, rig.name, skeleton, z_axes)
    axes = np.array([copy.data.bones[name].matrix_local for name in skeleton.names])[:, :3, :3]
    turns, shifts = motion.local()
    quaternions, locations = continuous(to_quaternion(inverse(axes) @ turns @ axes)), rotate(inverse(axes), shifts)
    slides = abs(shifts).max(axis=(0, 2)) > _STILL * np.ptp(skeleton.heads, axis=0).max()

    actions.assign(copy, actions.new_action(rig.name, copy))
    series = [Series(bone, "rotation_quaternion", quaternions[:, bone]) for bone in range(len(slides))]
    series += [Series(bone, "location", locations[:, bone]) for bone in np.flatnonzero(slides).tolist()]
    write_curves(actions.curve_bag(copy), {}, dense_curves(skeleton.names, series, frames))
    return copy, bool(slides[1:].any())


def rebind(context: Context, meshes: list[Object], rig: Object, copy: Object) -> None:
    """Give the stand-in its own copies of the rig's meshes, each where the original is on the first frame."""
    context.scene.frame_set(context.scene.frame_start)
    places = {mesh.copy(): mesh.matrix_world.copy() for mesh in meshes}
    for mesh in places:
        bone = mesh.parent_bone if (mesh.parent, mesh.parent_type) == (rig, "BONE") else ""
        mesh.parent, mesh.parent_type, mesh.parent_bone = copy, "BONE" if bone else "OBJECT", bone
        for modifier in mesh.modifiers:
            if isinstance(modifier, ArmatureModifier) and modifier.object == rig:
                modifier.object = copy
        context.collection.objects.link(mesh)
    context.view_layer.update()
    for mesh, place in places.items():
        mesh.matrix_world = place
