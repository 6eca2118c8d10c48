"""Clips from BVH files, read as on the command line, and from twins of another size."""

import re

import bpy
import pytest
from exports import export
from mathutils import Matrix
from scenes import (
    MM,
    activate,
    gap,
    heads,
    make_rig,
    module,
    play_action,
    reset,
    scene_state,
    set_keys,
    walk_clip,
    walk_keys,
)

ENDS = ["left_foot", "right_hand"]


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    """The text of a BVH of 50 frames at 24 fps, and where that has ENDS."""
    reset()
    walk_clip(rig := make_rig())
    export(rig, path := tmp_path_factory.mktemp("bvh") / "walk.bvh")
    return path.read_text(), heads(rig, ENDS)


@pytest.fixture
def hero():
    rig = make_rig()
    bpy.ops.lmaik.setup()
    return rig


@pytest.mark.oldest
@pytest.mark.parametrize("fps", [24, 48])
def test_a_file_as_it_is_saved_gives_its_clip_at_the_scenes_rate(walk, hero, tmp_path, fps):
    text = "\ufeff" + re.sub(r"\s*\{", " {", walk[0]).replace("\n", "\r\n")
    (path := tmp_path / "Zoë.BVH").write_bytes(text.encode())
    bpy.context.scene.render.fps = fps
    bpy.ops.lmaik.restyle_file(filepath=str(path))
    assert hero.lmaik.frame_end == 1 + 49 * fps // 24
    assert gap(heads(hero, ENDS, range(1, hero.lmaik.frame_end + 1, fps // 24)), walk[1]) < 20 * MM


BROKEN = {
    "'Frames:' says 50, but there are 40": lambda text: "\n".join(text.splitlines()[:-10]),
    "may be cut short": lambda text: text[:-100],
    "'Frame Time:' is 0;": lambda text: re.sub(r"Time: \S+", "Time: 0", text),
    "limit of 100,000 frames": lambda text: text.replace("Frames: 50", "Frames: 100001"),
}


@pytest.mark.parametrize("cause", BROKEN)
def test_a_broken_file_is_refused_with_its_cause(walk, hero, tmp_path, cause):
    (path := tmp_path / "walk.bvh").write_text(BROKEN[cause](walk[0]))
    before = scene_state()
    for operator in (bpy.ops.lmaik.restyle_file, bpy.ops.lmaik.manner_from_file):
        with pytest.raises(RuntimeError, match=f"walk.bvh: .*{cause}"):
            operator(filepath=str(path))
    assert scene_state() == before


def test_a_fill_past_the_limit_is_refused_before_any_frame_is_played(monkeypatch):
    walk_clip(rig := make_rig())
    bpy.ops.lmaik.restyle()
    rig.lmaik.live = False
    rig.lmaik.use_fill, rig.lmaik.fill_end = True, 90_000
    monkeypatch.setattr(module("addon.bake.baking"), "base_curves", lambda *_: pytest.fail("it began"))
    with pytest.raises(RuntimeError, match="past the limit"):
        bpy.ops.lmaik.bake()


@pytest.mark.parametrize("kept", ["stashed by the twin", "played by both", "held by neither"])
def test_a_clip_of_a_larger_twin_is_retargeted(kept):
    twin = make_rig()
    bpy.ops.lmaik.setup()
    set_keys(twin, walk_keys(0) | {"hips": {1: (0, 0, 0.97), 50: (0, 0, 0.6)}})
    bpy.ops.lmaik.bake()
    clip, theirs = twin.lmaik.action, heads(twin, ENDS)
    bpy.ops.lmaik.remove_take()
    play_action(twin, clip)
    rig = make_rig(transform=Matrix.Scale(0.5, 4))
    bpy.ops.lmaik.setup()
    play_action(rig if kept == "played by both" else twin, clip if kept == "played by both" else None)
    if kept == "stashed by the twin":
        track = twin.animation_data.nla_tracks.new()
        track.mute = bool(track.strips.new("Walk", 1, clip))
    activate(rig).lmaik.clip = clip
    bpy.ops.lmaik.restyle()
    assert gap(heads(rig, ENDS), theirs / 2) < 20 * MM
