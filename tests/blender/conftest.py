"""These tests run inside Blender, with the extension installed: python -m tools.blender test"""

from pathlib import Path
from types import SimpleNamespace

import bpy
import pytest
from scenes import (
    BODY,
    activate,
    heads,
    in_another_blender,
    key_shot,
    make_rig,
    module,
    reset,
    set_keys,
    turns,
    walk_keys,
)


@pytest.fixture(autouse=True)
def empty_scene():
    reset()


@pytest.fixture
def rig():
    """A plain humanoid that is set up and keyed, and not yet baked."""
    rig = make_rig()
    key_shot(rig)
    return rig


@pytest.fixture
def baked(rig):
    bpy.ops.lmaik.bake()
    return rig


@pytest.fixture
def plain(rig):
    """The keys, joints and turns of the shot on the plain humanoid, and then an empty scene."""
    keys = key_shot(rig)
    bpy.ops.lmaik.bake()
    result = keys, heads(rig, BODY), turns(rig, BODY)
    reset()
    return result


@pytest.fixture
def standing():
    """Baked and live, with both feet held and both hands free."""
    rig = make_rig()
    bpy.ops.lmaik.setup()
    set_keys(rig, {"left_foot": {1: (0.09, 0.015, 0.08)}, "right_foot": {1: (-0.09, 0.015, 0.08)}})
    bpy.ops.lmaik.bake()
    return rig


@pytest.fixture
def walking():
    """A baked walk with free hands, in a collection called "Cast"."""
    cast = bpy.data.collections.new("Cast")
    bpy.context.scene.collection.children.link(cast)
    rig = make_rig()
    bpy.context.scene.collection.objects.unlink(rig)
    cast.objects.link(rig)
    activate(rig)
    bpy.ops.lmaik.setup()
    set_keys(rig, walk_keys(2))
    bpy.ops.lmaik.bake()
    return rig


@pytest.fixture
def two_takes(walking):
    """That walk, and then the active take "Reach"."""
    bpy.ops.lmaik.new_take(name="Reach")
    set_keys(walking, {**walk_keys(0, 30), "right_hand": {1: (-0.3, 0, 0.95), 30: (-0.25, -0.4, 1.4)}})
    walking.lmaik.vertical = 0.8
    bpy.ops.lmaik.bake()
    return walking


@pytest.fixture
def bakes(monkeypatch):
    """A list that gains an item on each live bake."""
    live, seen = module("addon.live.watch"), []
    bake = live.bake
    monkeypatch.setattr(live, "bake", lambda *arguments, **options: seen.append(1) or bake(*arguments, **options))
    return seen


@pytest.fixture
def solved_frames(monkeypatch):
    """A list that gains the length of each shot that is solved."""
    engine, counts = module("addon.bake.engine"), []
    solve = engine.solve

    def counted(body, shot, path):
        counts.append(shot.frame_end - shot.frame_start + 1)
        return solve(body, shot, path)

    monkeypatch.setattr(engine, "solve", counted)
    return counts


@pytest.fixture(scope="session")
def rigify_file(tmp_path_factory):
    """Generated once, in a second Blender: after generating, 4.3 crashes on the next glTF import or export."""
    path = tmp_path_factory.mktemp("rigify") / "rigify.blend"
    in_another_blender(Path(__file__).with_name("generate_rigify.py"), path)
    return str(path)


@pytest.fixture
def rigify(rigify_file):
    bpy.ops.wm.open_mainfile(filepath=rigify_file)
    return activate(bpy.data.objects["rig"])


class _Layout:
    """Stands in for a panel's layout, as Blender has none without a window, and collects the text put on it."""

    def __init__(self):
        self.texts = []

    def __getattr__(self, _name):
        def add(*arguments, text="", **_options):
            self.texts += [word for word in (*arguments, text) if word and isinstance(word, str)]
            return self

        return add


@pytest.fixture
def drawn():
    """The labels, properties and operators that a panel draws, as one string. test_gui.py draws the real thing."""

    def draw(name):
        panel = next(panel for panel in module("addon.ui.panels").CLASSES if panel.__name__ == name)
        methods = {
            key: value for base in reversed(panel.__mro__[:2]) for key, value in vars(base).items() if "draw" in key
        }
        stand_in = type(name, (), {**methods, "layout": _Layout()})()
        parts = {part: getattr(bpy.context, part) for part in ("scene", "view_layer", "preferences")}
        stand_in.draw(SimpleNamespace(**parts, region=SimpleNamespace(width=2000)))
        return " | ".join(stand_in.layout.texts)

    return draw
