"""The Export button and its file browser."""

# mypy: disable-error-code="valid-type"
from pathlib import Path
from typing import Any

import bpy
from bpy.props import BoolProperty, EnumProperty, StringProperty
from bpy.types import Context, Event

from ...lmaik_core.errors import LmaikError
from ..blender.actions import active_action
from ..blender.work import Work
from ..export import WouldReplace, export_takes
from ..export.options import ENGINES, SUFFIXES, Options
from ..takes.settings import require_rig
from .long_operator import LongOperator
from .operator_base import RELATIVE_PATH

_MOST_LISTED = 12


class LMAIK_OT_export(LongOperator):
    """Save this character and its takes for a game engine or another program"""

    bl_idname = "lmaik.export"
    bl_label = "Export Take"
    bl_options = set()

    filepath: StringProperty(name="File Path", subtype="FILE_PATH", options={"SKIP_SAVE", *RELATIVE_PATH})
    filter_glob: StringProperty(default=";".join(f"*{suffix}" for suffix in SUFFIXES), options={"HIDDEN"})
    check_existing: BoolProperty(default=True, options={"HIDDEN", "SKIP_SAVE"})
    file_format: EnumProperty(
        name="Format",
        items=(
            (".fbx", "FBX", "Skeleton, meshes and take: for Unity, Unreal and Maya"),
            (".glb", "glTF Binary", "Skeleton, meshes and take in one file: for Godot and the web"),
            (".gltf", "glTF Separate", "The same, with its data and textures in files beside it"),
            (".bvh", "BVH", "Skeleton and take only"),
        ),
    )
    engine: EnumProperty(
        name="Engine",
        items=(
            ("NONE", "Any", "The character as it stands in the scene, in metres"),
            ("UNITY", "Unity", "Metres and Y up, at the origin, with a root bone"),
            ("UNREAL", "Unreal", "Centimetres and Z up, at the origin, with a root bone"),
            ("GODOT", "Godot", "Metres and Y up, at the origin, with a root bone, and with loops marked as such"),
        ),
    )
    root_motion: EnumProperty(
        name="Travel",
        items=(
            ("HIPS", "On the Hips", "As it was baked"),
            ("ROOT", "Root Motion", "A root bone travels smoothly over the ground. One is added if there is none"),
            ("IN_PLACE", "In Place", "The character stays at the origin, for the game to move"),
        ),
    )
    takes: EnumProperty(
        name="Takes",
        items=(
            ("ACTIVE", "Active", "What the character is playing"),
            ("ALL", "All", "Every baked take, under its name"),
        ),
    )
    separate_files: BoolProperty(name="A File Each", description="Write each take to a file that is named after it")

    def draw(self, context: Context) -> None:
        layout = self.layout
        layout.use_property_split, layout.use_property_decorate = True, False
        for name in ("engine", "file_format", "root_motion", "takes"):
            layout.prop(self, name)
        if self.takes == "ALL" and self.file_format != ".bvh":
            layout.prop(self, "separate_files")

    def invoke(self, context: Context, event: Event) -> set[Any]:
        if self.filepath and not self.check_existing:  # from the question in `refuse`
            return self.execute(context)
        rig = require_rig(context)
        named_after = rig if self.takes == "ALL" else active_action(rig) or rig
        self.filepath = self.filepath or bpy.path.clean_name(named_after.name) + self.file_format
        self.shown_format, self.shown_engine = self.file_format, self.engine
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Context) -> bool:
        """The file browser's hook: picking a format changes the extension, and typing an extension picks the format."""
        path, typed = self.filepath, Path(self.filepath).suffix.lower()
        if self.engine not in (self.shown_engine, "NONE"):
            self.file_format = ENGINES[self.engine].suffix
        self.shown_engine = self.engine
        if typed in SUFFIXES and self.file_format == self.shown_format:
            self.file_format = typed
        elif bpy.path.basename(path):
            self.filepath = (path[: -len(typed)] if typed in SUFFIXES else path) + self.file_format
        self.shown_format = self.file_format
        return self.filepath != path

    def work(self, context: Context) -> Work[None]:
        path = Path(bpy.path.abspath(self.filepath))
        asks = self.options.is_invoke and self.check_existing  # a script is not asked
        options = Options(path, self.takes, self.root_motion, self.engine, self.separate_files, not asks)
        files, warnings = yield from export_takes(context, require_rig(context), options)
        self.report({"WARNING" if warnings else "INFO"}, ". ".join([f"Exported {', '.join(files)}", *warnings]))

    def refuse(self, error: LmaikError) -> set[Any]:
        """The file browser warns only of the file that was named, so any others are asked about here."""
        if not isinstance(error, WouldReplace):
            return super().refuse(error)
        chosen = self.as_keywords() | {"check_existing": False}

        def draw(menu: Any, _context: Context) -> None:
            for name in error.names[:_MOST_LISTED]:
                menu.layout.label(text=name, translate=False)
            menu.layout.operator_context = "INVOKE_DEFAULT"
            button = menu.layout.operator(LMAIK_OT_export.bl_idname, text=f"Replace {len(error.names)} File(s)")
            for name, value in chosen.items():
                setattr(button, name, value)

        bpy.context.window_manager.popup_menu(draw, title="Replace these too?", icon="QUESTION")
        return {"CANCELLED"}


CLASSES = (LMAIK_OT_export,)
