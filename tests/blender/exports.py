"""Exporting, and reading the file again with Blender's default settings."""

import json
import struct

import bpy
import numpy as np
from mathutils.kdtree import KDTree
from scenes import activate, module


def export(rig, path, **options):
    """Returns the warnings as one text."""
    activate(rig)
    asked = module("addon.export.options").Options(path, **options)
    return ". ".join(
        module("addon.blender.work").finish(module("addon.export").export_takes(bpy.context, rig, asked))[1]
    )


def reimport(path, fps=24, **options):
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.context.scene.render.fps = fps
    importers = {".fbx": bpy.ops.import_scene.fbx, ".bvh": bpy.ops.import_anim.bvh}
    importers.get(path.suffix, bpy.ops.import_scene.gltf)(filepath=str(path), **options)
    (rig,) = (obj for obj in bpy.data.objects if obj.type == "ARMATURE")
    return rig


def clip_frames(rig):
    start, end = rig.animation_data.action.frame_range
    return range(round(start), round(end) + 1)


def shown_vertices(frame):
    """The world position of every vertex that the viewport shows, instances included."""
    bpy.context.scene.frame_set(frame)
    points = []
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        obj = instance.object
        if obj.type == "MESH" and (instance.is_instance or obj.original.visible_get()):
            points += [instance.matrix_world @ vertex.co for vertex in obj.data.vertices]
    return points


def farthest(points, others):
    """How far a point of either cloud is from the other cloud, at most. Formats split and reorder vertices."""
    gaps = []
    for these, those in ((points, others), (others, points)):
        tree = KDTree(len(those))
        for index, point in enumerate(those):
            tree.insert(point, index)
        tree.balance()
        gaps += [tree.find(point)[2] for point in these]
    return np.max(gaps)


def gltf_document(path):
    content = path.read_bytes()
    return json.loads(content[20 : 20 + struct.unpack_from("<I", content, 12)[0]])
