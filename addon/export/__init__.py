"""Export: a character's takes as a game engine needs them.

cast         the armatures, meshes and sockets that make up the character
joints       one plain tree of bones for all of them
rest         the joints and the meshes at rest, with their modifiers applied
clips        each take, as Blender plays it
fidelity     what the file cannot hold
root_motion  travel on a root bone, or none
model        all that in the file's axes and units
fbx, gltf    Blender's exporter writes the meshes once, and the clips are added to its file
bvh          a skeleton and one clip
"""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from bpy.types import Context, Object

from ...lmaik_core.errors import LmaikError
from .. import live
from ..scene.playback import require_enabled
from ..scene.work import Work
from . import bvh, fbx, gltf
from .cast import find_cast
from .clips import play_takes
from .fidelity import describe_losses
from .joints import find_joints
from .model import build_model
from .options import Options, file_names
from .rest import read_rest
from .root_motion import for_game
from .stage import scratch_data

_WRITERS = {".fbx": fbx.write, ".glb": gltf.write, ".gltf": gltf.write, ".bvh": bvh.write}


def export_takes(context: Context, rig: Object, options: Options) -> Work[tuple[list[str], list[str]]]:
    """Returns the names of the files, and warnings. The user's scene is left as it was."""
    if rig.mode == "EDIT" or rig.data.pose_position == "REST":
        raise LmaikError(f"'{rig.name}' shows its rest pose; leave Edit Mode and set the armature to Pose Position")
    require_enabled(rig)
    # Live would see other takes and other scenes, and bake again.
    with live.suspended():
        cast = find_cast(context, rig, with_meshes=options.suffix != ".bvh")
        joints = find_joints(cast, options)
        clips = yield from play_takes(context, cast, joints, options.takes)
        with scratch_data(context):
            yield "reading the meshes"
            rest = read_rest(context.scene, cast, joints)
            clips = [clip.relative_to(rest) for clip in clips]
            warnings = describe_losses(cast, rest, clips, context.scene.unit_settings.scale_length)
            rest, clips = for_game(cast, joints, rest, clips, options)
            model = build_model(context.scene, rig.name, joints, rest, clips, options)
            files = file_names(options, [clip.name for clip in clips])
            yield "writing"
            try:
                # An earlier export is replaced only by a whole one.
                with TemporaryDirectory(dir=options.path.parent, prefix=".lmaik") as folder:
                    _WRITERS[options.suffix](context, model, options, Path(folder), files)
                    yield "writing"  # the last chance to cancel
                    for path in Path(folder).iterdir():
                        os.replace(path, options.path.with_name(path.name))
            except (OSError, RuntimeError) as error:  # an operator's own failure ends with its cause
                lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
                cause = getattr(error, "strerror", None) or lines[-1]
                raise LmaikError(f"Could not write '{options.path}': {cause}") from error
    return list(files), warnings
