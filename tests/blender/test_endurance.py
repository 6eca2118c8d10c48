"""A long day's work in random order: no traceback, no crash, no lost action and no growing memory."""

import gc
import random
import sys

import bpy
from scenes import (
    EFFECTORS,
    EXTENSION,
    MM,
    action_curves,
    activate,
    add_clip,
    contents,
    curves,
    key,
    key_miss,
    key_shot,
    reopen,
)

STEPS = 1000


class Animator:
    """Each public method is one step. Those that Blender gives an undo step end by pushing one."""

    def __init__(self, folder):
        self.dice, self.folder = random.Random(7), folder
        self.edits = []  # the mark of each hand edit that no undo has taken back

    def rigs(self):
        return [obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE"]

    def pick(self, obj=None):
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.object.select_all(action="DESELECT")
        return activate(obj or self.dice.choice(self.rigs()))

    def empty(self):
        empties = [obj for obj in bpy.context.scene.objects if obj.type == "EMPTY"]
        return self.dice.choice(empties) if empties else None

    def bake(self):
        if bpy.ops.lmaik.bake.poll():
            try:
                bpy.ops.lmaik.bake()
            except RuntimeError as error:
                assert "Edit Mode" in str(error)

    def drag(self):
        setattr(
            self.dice.choice(self.rigs()).lmaik,
            self.dice.choice(["vertical", "pace", "regularity"]),
            self.dice.random(),
        )

    def toggle(self):
        settings, name = self.dice.choice(self.rigs()).lmaik, self.dice.choice(["live", "live", "loop", "use_floor"])
        setattr(settings, name, not getattr(settings, name))

    def rekey(self):
        if empty := self.empty():
            key(
                empty,
                "location",
                {self.dice.choice([1, 20, 50]): [at + self.dice.uniform(-0.03, 0.03) for at in empty.location]},
            )

    def edit_a_curve(self):
        rig = self.dice.choice(self.rigs())
        if rig.lmaik.action and (
            unmarked := [
                c for c in curves(rig).values() if len(c.keyframe_points) == 50 and c.keyframe_points[5].co.y < 2
            ]
        ):
            unmarked[-1].keyframe_points[5].co.y = mark = 2 + self.dice.randrange(2**16) / 2**16
            self.edits.append(mark)

    def delete(self):
        if victim := self.dice.choice(self.rigs()) if len(self.rigs()) > 2 else self.empty():
            if victim.type == "ARMATURE" and victim.lmaik.action:
                victim.lmaik.action.use_fake_user = True  # or Blender drops it with its rig, as with any action
            self.pick(victim)
            bpy.ops.object.delete()
            self.pick()

    def set_up(self):
        self.pick()
        bpy.ops.lmaik.setup()

    def rename(self):
        self.dice.choice([*bpy.context.scene.objects, *bpy.data.actions]).name = self.dice.choice(
            ["Hero", 'a"b', "左手"]
        )

    def duplicate(self):
        if len(self.rigs()) < 3:
            self.pick()
            bpy.ops.object.duplicate(linked=self.dice.random() < 0.5)

    def change_mode(self):
        self.pick()
        bpy.ops.object.mode_set(mode=self.dice.choice(["POSE", "POSE", "EDIT"]))

    def undo(self):
        if bpy.ops.ed.undo.poll():
            bpy.ops.ed.undo()

    def redo(self):
        if bpy.ops.ed.redo.poll():
            bpy.ops.ed.redo()

    def save(self):
        bpy.ops.wm.save_as_mainfile(filepath=str(self.folder / "saved.blend"))

    def reopen(self):
        reopen(self.folder)

    def disable_and_enable(self):
        sys.modules[EXTENSION].unregister()
        bpy.context.view_layer.update()
        sys.modules[EXTENSION].register()


def marks():
    points = (c.keyframe_points for action in bpy.data.actions for c in action_curves(action).values())
    return {keys[5].co.y for keys in points if len(keys) == 50}


def test_a_thousand_random_steps(rig, tmp_path, capfd):
    imported = contents(add_clip(rig, "Imported"))
    bpy.data.actions["Imported"]["imported"] = True
    bpy.ops.lmaik.bake()
    bpy.ops.ed.undo_push()
    animator = Animator(tmp_path)
    steps = (
        ["bake", "drag", "undo"] * 4 + ["rekey", "redo"] * 2 + ["toggle", "edit_a_curve", "delete", "set_up", "rename"]
    )
    steps += ["duplicate", "change_mode", "save", "reopen", "disable_and_enable"]
    blocks = []
    for number in range(STEPS):
        step = animator.dice.choice(steps)
        getattr(animator, step)()
        if step in {"undo", "redo"}:
            animator.edits = [*marks().intersection(animator.edits)]
        elif step != "save":
            bpy.ops.ed.undo_push()
        bpy.context.view_layer.update()
        if step in {"bake", "drag", "reopen"}:
            assert marks() >= set(animator.edits), f"step {number}, {step}, lost a hand edit"
        if step == "reopen":
            assert imported in [contents(action) for action in bpy.data.actions if "imported" in action]
        if number in {STEPS // 2, STEPS - 1}:
            gc.collect()
            blocks.append(sys.getallocatedblocks())

    printed = "".join(capfd.readouterr())
    assert "Traceback" not in printed, printed[printed.find("Traceback") :][:3000]
    assert blocks[1] - blocks[0] < 5000
    rig = animator.pick()
    rig.lmaik.loop = rig.lmaik.use_floor = False
    key_shot(rig)
    bpy.ops.lmaik.bake()
    assert key_miss(rig, EFFECTORS) < MM
