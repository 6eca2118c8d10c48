"""Shot files: JSON that names a rig, its keys and the sliders. Every later release must read these fields alike."""

from dataclasses import dataclass, replace
from functools import cache, lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import LmaikError
from ..limits import MAX_DEGREES, MAX_FPS, MAX_FRAMES, MAX_KILOGRAMS, MIN_FPS
from ..manners.library import MANNERS
from ..manners.manner import Manner
from ..maths.rotations import Array
from ..presets import PRESETS, preset_manner, preset_style
from ..rig.body import Body
from ..rig.mannequin import mannequin_skeleton
from ..rig.skeleton import ROLES
from ..shot import CARRIED, CARRIERS, GRIPPING, SLIDERS, TARGETS, WORLD, Move, Shot, Style, Track
from .bvh import Bvh, read_bvh
from .files import blame, read_bytes
from .ground_file import read_ground
from .json_fields import choice, fields, flag, load, number, text, whole
from .shot_clips import JOINS, base_names, clip_names, names_a_file, read_base, read_join, read_moves, read_poses
from .shot_keys import along_own_curve, read_carriers, read_route, read_seed, read_slider, read_track

if TYPE_CHECKING:
    from ..model import Model

MAX_SHOT_BYTES = 64 * 2**20

_FILE_FIELDS = ("rig", "keys_from", "style_from", "ground", "library")
_FIELDS = (
    *_FILE_FIELDS,
    *("bones", "fps", "floor", "seed", "loop", "frame_start", "frame_end"),
    *("preset", "preset_strength", "style", "keys", "paths", "influence", "grip", "route", "comment"),
    *("manner", "manner_strength", "base", "fill", "poses", "moves", "relative_to", "load"),
    *("facing", "route_progress", "strides", "mirror", *JOINS),
)
_PATHS = ("generated", "loose", "curve")


@dataclass(frozen=True, eq=False)
class ShotFile:
    rig: Bvh
    shot: Shot

    @property
    def body(self) -> Body:
        return self.rig.body


def read_shot(path: Path | str, model: "Model | None" = None) -> ShotFile:
    """Read a shot and its rig. `model` serves only to match a style from a clip."""
    path = Path(path)
    with blame(path):
        given = fields("the shot", load(read_bytes(path, MAX_SHOT_BYTES)), _FIELDS)
        files = {name: _beside(path, text(name, given[name])) for name in _FILE_FIELDS if name in given}
        for first, second in (("rig", "keys_from"), ("preset", "style_from")):
            if first in given and second in given:
                raise LmaikError(f"{first!r} and {second!r} cannot both be given: {second!r} supplies the {first}")
        if "route_progress" in given and "route" not in given:
            raise LmaikError("'route_progress' needs a 'route'")
        bones = {role: text(f"bones.{role}", name) for role, name in _section(given, "bones", ROLES).items()}
        bases = [_beside(path, name) for name in base_names(given)]
        rig_path = files.get("rig") or files.get("keys_from") or next(iter(bases), None)
        rig = _rig(rig_path, bones)

        def read_clip(name: str) -> Bvh:
            return rig if _beside(path, name) == rig_path else _rig(_beside(path, name), {})

        base, fill = read_base(given, rig, read_clip)
        poses = read_poses(given.get("poses", []), rig, read_clip)
        moves = read_moves(given.get("moves", []), rig, read_clip)
        start, end = (whole(name, given[name]) if name in given else None for name in ("frame_start", "frame_end"))

        tracks, fps = _keys_from_clip(rig, start, end) if "keys_from" in given else ({}, base.fps if base else 24.0)
        if base and abs(number("fps", given.get("fps", fps), MIN_FPS, MAX_FPS) / base.fps - 1) > 0.01:
            raise LmaikError(f"'fps' cannot retime the base, which has {base.fps:g} frames a second; leave it out")
        keyed = {target: read_track(target, keys) for target, keys in _section(given, "keys", TARGETS).items()}
        tracks = {target: track for target, track in (tracks | keyed).items() if track}
        fps = number("fps", given.get("fps", fps), MIN_FPS, MAX_FPS)
        keyed_frames = [int(frame) for track in tracks.values() for frame in track.frames[[0, -1]]]
        keyed_frames += [frame for move in moves for frame in _span(move, fps)]
        spanned = [1, len(base.heads), *(fill or ())] if base else [*keyed_frames, *(p.frame_start for p in poses)]
        baked = _frame_range(spanned, start, end)
        relative_to = _relative_to(given)
        shot = Shot(
            _with_paths(tracks, _section(given, "paths", TARGETS), baked, relative_to),
            baked[0],
            baked[-1],
            fps=fps,
            style=_style(given, baked, files.get("style_from"), model),
            floor=number("floor", given["floor"]) if "floor" in given else None,
            seed=read_seed(given.get("seed", 0), baked),
            loop=flag("loop", given.get("loop", False)),
            influence=_sliders(given, "influence", TARGETS, baked),
            route=read_route(given["route"]) if "route" in given else None,
            route_progress=_keyed(given, "route_progress", baked, 0, 1),
            facing=_keyed(given, "facing", baked, -MAX_DEGREES, MAX_DEGREES),
            strides=whole("strides", given.get("strides", 0), 0, MAX_FRAMES),
            ground=read_ground(files["ground"]) if "ground" in files else None,
            grip=_sliders(given, "grip", GRIPPING, baked),
            load=_sliders(given, "load", GRIPPING, baked, MAX_KILOGRAMS),
            relative_to=relative_to,
            base=base,
            fill=fill,
            poses=poses,
            moves=moves,
            starts_on=read_join(given, "starts_on", rig, read_clip),
            ends_on=read_join(given, "ends_on", rig, read_clip),
            library=files.get("library"),
        )
        shot = _with_manner(shot, given, path, baked)
        if flag("mirror", given.get("mirror", False)):
            from ..edit.mirror import mirrored

            shot = mirrored(rig.body, shot)
        return ShotFile(rig, shot)


def files_named_by(path: Path) -> list[Path]:
    """The other files that a shot reads, as far as can be told even if it has mistakes."""
    try:
        given = load(read_bytes(path, MAX_SHOT_BYTES))
        names = (*_FILE_FIELDS, *["manner"] * names_a_file(given.get("manner")))
        return [_beside(path, name) for name in (*map(given.get, names), *clip_names(given)) if isinstance(name, str)]
    except (LmaikError, OSError, AttributeError):
        return []


@cache
def mannequin_rig() -> Bvh:
    return Bvh.from_skeleton("the mannequin", mannequin_skeleton())


def _section(given: dict[str, Any], name: str, allowed: tuple[str, ...]) -> dict[str, Any]:
    return fields(name, given.get(name, {}), allowed)


def _sliders(
    given: dict[str, Any], section: str, allowed: tuple[str, ...], baked: range, most: float = 1
) -> dict[str, float | Array]:
    values = _section(given, section, allowed)
    return {name: read_slider(f"{section}.{name}", value, baked, 0, most) for name, value in values.items()}


def _relative_to(given: dict[str, Any]) -> dict[str, str | tuple[str, ...]]:
    usual, keys = _section(given, "relative_to", CARRIED), _section(given, "keys", TARGETS)
    if unkeyed := sorted(usual.keys() - keys.keys()):
        raise LmaikError(f"relative_to.{unkeyed[0]} needs keys.{unkeyed[0]}, to say where it is on the body at rest")
    carriers = {
        name: read_carriers(name, keys[name], choice(f"relative_to.{name}", usual.get(name, WORLD), CARRIERS))
        for name in keys
        if name in CARRIED
    }
    return {name: own for name, own in carriers.items() if own != WORLD}


def _keyed(given: dict[str, Any], name: str, baked: range, low: float, high: float) -> float | Array | None:
    return read_slider(name, given[name], baked, low, high) if name in given else None


def _beside(shot: Path, name: str) -> Path:
    if not name.strip() or any(character < " " or "\ud800" <= character <= "\udfff" for character in name):
        raise LmaikError(f"{name[:80]!r} is no file name; write a backslash as / or as \\\\")
    return shot.parent / name.replace("\\", "/")


def _rig(path: Path | None, bones: dict[str, str]) -> Bvh:
    if path is None:
        return Bvh("the mannequin", mannequin_rig().hierarchy, overrides=bones) if bones else mannequin_rig()
    with blame(path):
        status = path.stat()
    return _unchanged_rig(path, (status.st_ino, status.st_mtime_ns, status.st_size), tuple(bones.items()))


@lru_cache(maxsize=4)
def _unchanged_rig(path: Path, _stamp: object, bones: tuple[tuple[str, str], ...]) -> Bvh:
    return read_bvh(path, dict(bones))


def _keys_from_clip(clip: Bvh, start: int | None, end: int | None) -> tuple[dict[str, Track], float]:
    from ..restyle import keys_from_motion

    return keys_from_motion(clip.body, clip.motion(start, end)), clip.fps


def _span(move: Move, fps: float) -> tuple[int, int]:
    from ..guide.moves import last_frame

    return move.frame_start, last_frame(move, fps)


def _frame_range(spanned: list[int], start: int | None, end: int | None) -> range:
    if not spanned and (start is None or end is None):
        raise LmaikError("the shot has no keys; give some under 'keys', or both 'frame_start' and 'frame_end'")
    start = min(spanned) if start is None else start
    end = max(spanned) if end is None else end
    if end < start:
        raise LmaikError(f"the shot would end on frame {end}, before it starts on frame {start}")
    if end - start >= MAX_FRAMES:
        raise LmaikError(f"frames {start:,} to {end:,} are more than the limit of {MAX_FRAMES:,}")
    return range(start, end + 1)


def _with_paths(
    tracks: dict[str, Track], paths: dict[str, Any], baked: range, relative_to: dict[str, Any]
) -> dict[str, Track]:
    for target, value in paths.items():
        kind = choice(f"paths.{target}", value, _PATHS)
        if kind == "curve" and isinstance(relative_to.get(target), tuple):
            raise LmaikError(f"paths.{target} cannot be a curve, since its keys are relative to different things")
        if target in tracks and kind != "generated":
            track = tracks[target]
            tracks[target] = along_own_curve(track, baked) if kind == "curve" else replace(track, path="loose")
    return tracks


def _style(given: dict[str, Any], baked: range, clip: Path | None, model: "Model | None") -> Style:
    """The shot's own sliders, over those of its preset or reference clip."""
    sliders = _sliders(given, "style", SLIDERS, baked)
    base = Style()
    if "preset" in given:
        base = preset_style(*_preset(given))
    elif "preset_strength" in given:
        raise LmaikError("'preset_strength' needs a 'preset'")
    elif clip:
        from ..restyle import match_style

        reference = _rig(clip, {})
        base = match_style(reference.body, reference.motion(), model)
    return replace(base, **sliders)


def _preset(given: dict[str, Any]) -> tuple[str, float]:
    return choice("preset", given["preset"], PRESETS), number("preset_strength", given.get("preset_strength", 1), 0, 1)


def _with_manner(shot: Shot, given: dict[str, Any], path: Path, baked: range) -> Shot:
    """The shot's own manner, or else its preset's."""
    manner: Manner | str | None = None
    strength: float | Array = 1.0
    if names_a_file(given.get("manner")):
        from ..manners.clip import manner_from_motion

        clip = _rig(_beside(path, given["manner"]), {})
        body, motion = clip.body, clip.motion()
        with blame(clip.source):
            manner = manner_from_motion(body, motion)
    elif "manner" in given:
        name = choice("manner", given["manner"], ("none", *MANNERS))
        manner = name if name in MANNERS else None
    elif "preset" in given:
        manner, strength = preset_manner(*_preset(given))
    if "manner_strength" in given:
        if not manner and "manner" not in given:
            raise LmaikError("'manner_strength' needs a 'manner'")
        strength = read_slider("manner_strength", given["manner_strength"], baked)
    return replace(shot, manner=manner, manner_strength=strength)
