"""Export: a character's takes as a game engine needs them.

cast         the armatures, meshes and sockets that make up the character
joints       one plain tree of bones for all of them
rest         the joints and the meshes at rest, with their modifiers applied
clips        each take, as Blender plays it
textures     the images of their materials
fidelity     what the file cannot hold
root_motion  travel on a root bone, or none
model        all that in the file's axes and units
fbx, gltf    Blender's exporter writes the meshes once, and the clips are added to its file
bvh          a skeleton and one clip
footfalls    each clip's speed and steps, in a file beside it
"""

from pathlib import Path

from bpy.types import Context, Object

from ...lmaik_core.errors import LmaikError
from ...lmaik_core.formats.files import staging
from ..blender.playback import require_enabled
from ..blender.work import Work
from ..live.watch import suspended
from . import bvh, fbx, gltf
from .cast import find_cast
from .clips import play_takes
from .fidelity import describe_losses
from .footfalls import write_footfalls
from .joints import find_joints
from .model import build_model
from .options import Options, file_names
from .rest import read_rest
from .root_motion import for_game
from .stage import scratch_data
from .textures import exportable_images

_WRITERS = {".fbx": fbx.write, ".glb": gltf.write, ".gltf": gltf.write, ".bvh": bvh.write}


class WouldReplace(LmaikError):
    """Files that the user did not name are in the way. Nothing was written."""

    def __init__(self, names: list[str]) -> None:
        super().__init__(f"The export would also replace {', '.join(names)}")
        self.names = names


def export_takes(context: Context, rig: Object, options: Options) -> Work[tuple[list[str], list[str]]]:
    """Returns the names of the files, and warnings. The user's scene is left as it was."""
    if rig.mode == "EDIT" or rig.data.pose_position == "REST":
        raise LmaikError(f"'{rig.name}' shows its rest pose; leave Edit Mode and set the armature to Pose Position")
    require_enabled(rig)
    # Live would see other takes and other scenes, and bake again.
    with suspended():
        cast = find_cast(context, rig, with_meshes=options.suffix != ".bvh")
        joints = find_joints(cast, options)
        clips = yield from play_takes(context, cast, joints, options.takes)
        cast = cast.placed(clips[0].start.world)
        with scratch_data(context):
            yield "reading the meshes"
            rest = read_rest(context.scene, cast, joints, clips[0].start)
            clips = [clip.relative_to(rest) for clip in clips]
            warnings = describe_losses(cast, rest, clips, context.scene.unit_settings.scale_length)
            if stale := "', '".join(clip.name for clip in clips if clip.is_stale):
                warnings.append(f"The last bake of '{stale}' is older than its keys or settings; bake and export again")
            rest, clips = for_game(cast, joints, rest, clips, options)
            model = build_model(context.scene, rig.name, joints, rest, clips, options)
            files = file_names(options, [clip.name for clip in clips])
            yield "writing"
            try:
                with staging(options.path.parent) as folder:
                    with exportable_images(model.rest):
                        _WRITERS[options.suffix](context, model, options, folder, files)
                    if cast.character and options.is_for_game and any(clip.footfalls for clip in clips):
                        unit = context.scene.unit_settings.scale_length
                        write_footfalls(folder, options, cast.character, clips, files, unit)
                    yield "writing"  # the last chance to cancel
                    if not options.replace_others and (others := _others_replaced(folder, options.path)):
                        raise WouldReplace(others)
            except (OSError, RuntimeError) as error:  # an operator's own failure ends with its cause
                lines = [line for line in str(error).splitlines() if line and not line.startswith("Location:")]
                cause = getattr(error, "strerror", None) or lines[-1]
                name = Path(getattr(error, "filename", None) or options.path).name
                raise LmaikError(f"Could not write '{options.path.with_name(name)}': {cause}") from error
    return list(files), warnings


def _others_replaced(folder: Path, named: Path) -> list[str]:
    """The files beside the named one that would change."""
    pairs = ((new, named.with_name(new.name)) for new in sorted(folder.iterdir()) if new.name != named.name)
    return [old.name for new, old in pairs if old.is_file() and old.read_bytes() != new.read_bytes()]
