"""Export Take: Blender's own exporters, run on a scene that holds only this character and this take."""

# mypy: disable-error-code="valid-type"
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import addon_utils
import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event, Object

from ..lmaik_core.errors import LmaikError
from . import live
from .plain_rig import plain_copy, rebind
from .scene.actions import active_action
from .scene.character import _is_rigify as is_rigify
from .scene.playback import require_enabled
from .scene.rigs import ancestors, require_rig
from .ui.operator_base import RigOperator

_EXPORTERS = {".fbx": "io_scene_fbx", ".glb": "io_scene_gltf2", ".gltf": "io_scene_gltf2", ".bvh": "io_anim_bvh"}
_FBX: dict[str, Any] = {
    "use_active_collection": True,
    "object_types": {"ARMATURE", "MESH"},
    "apply_scale_options": "FBX_SCALE_ALL",  # otherwise the character arrives with a scale of 100
    "add_leaf_bones": False,
    "bake_anim_use_all_actions": False,
    "bake_anim_use_nla_strips": False,
    "bake_anim_simplify_factor": 0,  # dropping keys would let planted feet drift
    "path_mode": "COPY",
    "embed_textures": True,
}
_GLTF: dict[str, Any] = {
    "use_active_scene": True,
    "use_active_collection": True,
    "export_animation_mode": "SCENE",
    "export_anim_scene_split_object": False,
    "export_anim_slide_to_zero": True,  # otherwise a loop pauses until its first key
    "export_optimize_animation_size": False,  # it drops channels that merely move little
}


def export_take(context: Context, rig: Object, path: Path) -> None:
    """Write the rig's active action, and its meshes where the format holds them. The user's scene is left as it was."""
    suffix = path.suffix.lower()
    if suffix not in _EXPORTERS:
        raise LmaikError(f"'{path.name}' names no format; end it with {', '.join(_EXPORTERS)}")
    if not path.parent.is_dir():
        raise LmaikError(f"There is no folder '{path.parent}'; choose another")
    if rig.mode == "EDIT" or rig.data.pose_position == "REST":
        raise LmaikError(f"'{rig.name}' shows its rest pose; leave Edit Mode and set the armature to Pose Position")
    require_enabled(rig)
    if (action := active_action(rig)) is None:
        raise LmaikError(f"'{rig.name}' has no take to export; press Bake first")
    start, end = round(action.frame_range[0]), round(action.frame_range[1])
    meshes = [] if suffix == ".bvh" else _meshes(context, rig)
    try:
        # Live would see a scene without the empties, and bake again.
        with live.suspended(), _enabled(_EXPORTERS[suffix]), _stage(context, action.name, start, end, [rig, *meshes]):
            _write(context, rig, meshes, path)
    except RuntimeError as error:  # what an operator's own failure becomes; its last line is the cause
        cause = [line for line in str(error).splitlines() if line and not line.startswith("Location:")][-1]
        raise LmaikError(f"Could not write '{path}': {cause}") from error


def _write(context: Context, rig: Object, meshes: list[Object], path: Path) -> None:
    suffix = path.suffix.lower()
    if suffix == ".bvh":  # its exporter ignores the object's transform, and writes Z up
        copy, slides = plain_copy(context, rig, meshes, for_bvh=True)
        _dismiss(context, [rig, *meshes])
        with context.temp_override(object=copy):
            bpy.ops.export_anim.bvh(filepath=str(path), rotate_mode="ZXY", root_transform_only=not slides)
        return
    if is_rigify(rig):  # its deforming bones are scattered among the controls, in no one tree
        rebind(context, meshes, rig, plain_copy(context, rig, meshes, for_bvh=False)[0])
        _dismiss(context, [rig, *meshes])
    else:
        for obj in (rig, *meshes):
            context.collection.objects.link(obj)
    with _undeformed(context.collection.objects):
        if suffix == ".fbx":
            bpy.ops.export_scene.fbx(filepath=str(path), **_FBX)
        else:
            container = "GLB" if suffix == ".glb" else "GLTF_SEPARATE"
            bpy.ops.export_scene.gltf(filepath=str(path), export_format=container, **_GLTF)


def _dismiss(context: Context, originals: list[Object]) -> None:
    """Take what has a stand-in off the stage, or Blender would go on posing it for every exported frame."""
    for obj in originals:
        context.scene.collection.objects.unlink(obj)


def _meshes(context: Context, rig: Object) -> list[Object]:
    """What it deforms, even if hidden while animating, and the visible props that it carries."""
    carried = set(rig.children_recursive)
    meshes = (obj for obj in context.view_layer.objects if obj.type == "MESH" and not obj.hide_render)
    return [obj for obj in meshes if obj.find_armature() == rig or (obj in carried and obj.visible_get())]


@contextmanager
def _undeformed(objects: Iterable[Object]) -> Iterator[None]:
    """The exporters read only bones on each frame, yet would wait for every mesh to follow them."""
    skins = [m for obj in objects for m in obj.modifiers if m.type == "ARMATURE" and m.show_viewport and m.show_render]
    try:
        for modifier in skins:
            modifier.show_viewport = False
        yield
    finally:
        for modifier in skins:
            modifier.show_viewport = True


@contextmanager
def _enabled(module: str) -> Iterator[None]:
    was_on = addon_utils.check(module)[1]
    if not was_on:
        addon_utils.enable(module, default_set=True)
    if not addon_utils.check(module)[1]:
        raise LmaikError(f"This Blender lacks its exporter '{module}'; choose another format")
    try:
        yield
    finally:
        if not was_on:
            addon_utils.disable(module, default_set=True)


@contextmanager
def _stage(context: Context, name: str, start: int, end: int, objects: list[Object]) -> Iterator[None]:
    """Work in a new scene whose active collection is what gets exported. Exporters name the clip after the scene."""
    window, scene, view_layer = context.window, context.scene, context.view_layer
    kinds = (bpy.data.objects, bpy.data.armatures, bpy.data.actions, bpy.data.collections, bpy.data.scenes)
    before = {block for kind in kinds for block in kind}
    try:
        stage = bpy.data.scenes.new(name)
        stage.frame_start, stage.frame_end, stage.frame_current = start, end, start
        stage.render.fps, stage.render.fps_base = scene.render.fps, scene.render.fps_base
        stage.unit_settings.system = scene.unit_settings.system
        stage.unit_settings.scale_length = scene.unit_settings.scale_length
        # glTF finds objects from their topmost parents down, and a viewport leaves a camera that its scene lacks.
        for ancestor in {link for obj in (*objects, scene.camera) if obj for link in (obj, *ancestors(obj))}:
            stage.collection.objects.link(ancestor)
        exported = bpy.data.collections.new(name)
        stage.collection.children.link(exported)
        layer = stage.view_layers[0]
        layer.update()  # until then it has no collections, and changing frame poses nothing that a script can read
        for obj in stage.objects:  # a selected rig would follow its stand-in into Edit Mode
            obj.select_set(False, view_layer=layer)
        layer.active_layer_collection = layer.layer_collection.children[0]
        # Blender 4.2 and 4.3 can crash when a script changes a window's scene, so that is left to the glTF exporter.
        nothing_active: dict[str, Any] = {
            "object": None,
            "active_object": None,
            "edit_object": None,
            "selected_objects": [],
        }
        with context.temp_override(scene=stage, view_layer=layer, collection=exported, **nothing_active):
            yield
    finally:
        if window.scene != scene:
            window.scene, window.view_layer = scene, view_layer
        bpy.data.batch_remove({block for kind in kinds for block in kind} - before)
        scene.frame_set(scene.frame_current, subframe=scene.frame_subframe)


class LMAIK_OT_export(RigOperator):
    """Save this character and its current take for a game engine or another program"""

    bl_idname = "lmaik.export"
    bl_label = "Export Take"
    bl_options = set()

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE"})
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in _EXPORTERS), options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN"})
    file_format: EnumProperty(
        name="Format",
        items=(
            (".fbx", "FBX", "Skeleton, meshes and take: for Unity, Unreal and Maya"),
            (".glb", "glTF Binary", "Skeleton, meshes and take in one file: for Godot and the web"),
            (".gltf", "glTF Separate", "The same, with its data and textures in files beside it"),
            (".bvh", "BVH", "Skeleton and take only"),
        ),
    )

    def invoke(self, context: Context, event: Event) -> set[Any]:
        rig = require_rig(context)
        self.filepath = self.filepath or bpy.path.clean_name((active_action(rig) or rig).name) + self.file_format
        self.shown_format = self.file_format
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """The file browser's hook: picking a format changes the extension, and typing an extension picks the format."""
        path, typed = self.filepath, Path(self.filepath).suffix.lower()
        if typed in _EXPORTERS and self.file_format == self.shown_format:
            self.file_format = typed
        elif bpy.path.basename(path):
            self.filepath = (path[: -len(typed)] if typed in _EXPORTERS else path) + self.file_format
        self.shown_format = self.file_format
        return self.filepath != path

    def run(self, context: Context) -> None:
        path = Path(bpy.path.abspath(self.filepath))
        export_take(context, require_rig(context), path)
        self.report({"INFO"}, f"Exported {path.name}")


CLASSES = (LMAIK_OT_export,)
