"""A long day's work in random order: no traceback, no crash, no lost action, no take that changes
unless it was edited, and no growing memory. Set LMAIK_SEED for another day."""

import gc
import os
import random
import shutil
import sys
from collections import deque

import bpy
import numpy as np
from scenes import (
    EFFECTORS,
    EXTENSION,
    MM,
    action_curves,
    activate,
    add_clip,
    bring_in,
    contents,
    curves,
    key,
    key_miss,
    key_shot,
    module,
    play_action,
    push_down,
    record_of,
    reopen,
    select_only,
)

STEPS = 1000
MOST_TAKES = 8
REFUSALS = ("Edit Mode", "press Restore", "comes from the linked file")


def has_lost_an_empty(rig):
    return module("addon.takes.inputs").lost_targets(rig, bpy.context.scene)


class Animator:
    """Each public method is one step. Those that Blender gives an undo step end by pushing one."""

    def __init__(self, folder, seed):
        self.dice, self.folder = random.Random(seed), folder
        self.touched = None  # the rig whose active take this step has edited
        self.edits = []  # the mark of each hand edit that no undo has taken back

    def rigs(self):
        """Those that can be edited."""
        return [obj for obj in bpy.context.scene.objects if obj.type == "ARMATURE" and not obj.library]

    def pick(self, obj=None):
        if bpy.context.mode != "OBJECT":
            bpy.ops.object.mode_set(mode="OBJECT")
        bpy.ops.object.select_all(action="DESELECT")
        return activate(obj or self.dice.choice(self.rigs()))

    def empties(self, rig):
        empties = (getattr(rig.lmaik, target) for target in (*EFFECTORS, "hips"))
        return [empty for empty in empties if empty and empty.users_scene]

    def edit(self, rig=None):
        self.touched = rig or self.dice.choice(self.rigs())
        return self.touched

    def press(self, operator, **options):
        try:
            operator(**options)
        except RuntimeError as error:
            assert any(reason in str(error) for reason in REFUSALS), error

    def bake(self):
        rig = bpy.context.object
        if rig not in self.rigs():
            rig = self.pick()
        self.edit(rig)
        self.press(bpy.ops.lmaik.bake)

    def drag(self):
        rig = self.dice.choice(self.rigs())
        if not has_lost_an_empty(rig):
            self.edit(rig)
        setattr(rig.lmaik, self.dice.choice(["vertical", "pace", "regularity"]), self.dice.random())

    def toggle(self):
        settings, name = self.edit().lmaik, self.dice.choice(["live", "live", "loop", "use_floor"])
        setattr(settings, name, not getattr(settings, name))

    def rekey(self):
        local = (empty for empty in self.empties(self.edit()) if not (empty.override_library and curves(empty)))
        for empty in self.dice.sample(local := list(local), min(1, len(local))):
            place = [at + self.dice.uniform(-0.03, 0.03) for at in empty.location]
            key(empty, "location", {self.dice.choice([1, 20, 50]): place})

    def edit_a_curve(self):
        rig = self.edit()
        if rig.lmaik.action and not rig.lmaik.action.library:
            for keys in [keys for keys in places(curves(rig)) if not spike(keys)][-1:]:
                self.edits.append(mark := self.dice.randrange(1, 2**10))
                keys[5].co.y += mark

    def delete_a_rig(self):
        if len(self.rigs()) > 1:
            victim = self.pick()
            playing = victim.animation_data and victim.animation_data.action
            strips = (strip for track in victim.animation_data_create().nla_tracks for strip in track.strips)
            for action in (playing, *(take.action for take in (*victim.lmaik.takes, *strips))):
                if action and not action.library:
                    action.use_fake_user = True  # or Blender drops it with its rig, as with any action
            if victim.override_library:
                bpy.data.batch_remove([*victim.users_collection[0].objects, *victim.users_collection])
            else:
                bpy.data.batch_remove([victim, *victim.children])
            self.pick()

    def delete_empties(self):
        empties = [empty for empty in self.empties(self.pick()) if not empty.override_library]
        victims = self.dice.sample(empties, min(len(empties), self.dice.choice([1, 5])))
        if victims and self.dice.random() < 0.5:
            select_only(*victims)
            bpy.ops.object.delete()
        else:
            bpy.data.batch_remove(victims)
        self.pick()

    def set_up(self):
        """Live then catches up with the edits that were made while an empty was missing."""
        self.edit(self.pick())
        bpy.ops.lmaik.setup()

    def add_an_empty(self):
        if (rig := self.pick()).lmaik.hips is None and not has_lost_an_empty(rig):
            bpy.ops.lmaik.select_target(target="hips")

    def scrub(self):
        bpy.context.scene.frame_set(self.dice.randrange(60))

    def switch_take(self):
        settings = self.dice.choice(self.rigs()).lmaik
        settings.take_index = self.dice.randrange(len(settings.takes))

    def add_or_remove_a_take(self):
        if len(self.pick().lmaik.takes) < MOST_TAKES:
            bpy.ops.lmaik.new_take(name=f"Take {self.dice.random()}", copy=self.dice.random() < 0.7)
        else:
            self.press(bpy.ops.lmaik.remove_take)

    def own_rig(self):
        """One whose take is edited in ways that an override does not store."""
        rigs = [rig for rig in self.rigs() if not rig.override_library and rig.mode != "EDIT"]
        return self.edit(self.pick(self.dice.choice(rigs))) if rigs else None

    def key_an_action(self):
        """Of the animator's own, which stays playing until a bake or a choice of take."""
        if (rig := self.own_rig()) and not rig.animation_data_create().nla_tracks:
            if rig.animation_data.action not in {None, rig.lmaik.action}:
                rig.animation_data.action.use_fake_user = True  # Blender drops one that is replaced by hand
            play_action(rig, None)
            key(rig.pose.bones["RightArm"], "rotation_quaternion", {1: (1, 0, 0, 0), 20: (1, self.dice.random(), 0, 0)})
            rig.animation_data.action["own"] = self.dice.random()

    def look_at_another_take(self):
        rig = self.dice.choice(self.rigs())
        others = [take.action for take in rig.lmaik.takes if take.action and take.action != rig.lmaik.action]
        if others and rig.lmaik.action and rig.animation_data.action == rig.lmaik.action:
            play_action(rig, self.dice.choice(others))
            self.scrub()
            play_action(rig, rig.lmaik.action)

    def drive(self):
        if rig := self.own_rig():
            holder, path = self.dice.choice([(rig, ("lmaik.horizontal",)), (rig.pose.bones["Head"], ("scale", 0))])
            holder.driver_add(*path).driver.expression = f"{self.dice.random():.2f} + frame / 1000"

    def add_a_layer(self):
        if (rig := self.own_rig()) and rig.lmaik.action and rig.animation_data.action == rig.lmaik.action:
            push_down(rig)
            key(rig.pose.bones["Neck"], "rotation_quaternion", {1: (1, self.dice.random(), 0, 0)})
            rig.animation_data.action_blend_type, rig.animation_data.action["own"] = "COMBINE", self.dice.random()

    def key_the_object_or_a_slider(self):
        if (rig := self.own_rig()) and rig.lmaik.action and not rig.lmaik.action.library:
            if self.dice.random() < 0.5:
                key(rig, "location", {1: (0, 0, 0), 50: (self.dice.random(), 0, 0)})
            else:
                key(rig.lmaik, "pace", {1: self.dice.random(), 50: self.dice.random()})

    def pose_with_no_keys(self):
        if rig := self.own_rig():
            rig.pose.bones["RightHand"].scale = [1 + self.dice.random()] * 3

    def key_a_pose(self):
        if (
            (rig := self.own_rig())
            and not has_lost_an_empty(rig)
            and rig.lmaik.action == rig.animation_data_create().action
        ):
            bpy.context.scene.frame_set(self.dice.choice([25, 40]))
            self.press(bpy.ops.lmaik.key_pose)

    def bring_in(self):
        if sum(obj.type == "ARMATURE" for obj in bpy.context.scene.objects) < 4:
            self.pick()
            path = shutil.copy(self.folder / "cast.blend", self.folder / f"cast {self.dice.random()}.blend")
            rig = bring_in(path, "Cast", self.dice.choice(["link", "override", "override", "append"]))
            assert [contents(take.action) for take in rig.lmaik.takes] == self.cast
            if rig.library:
                bpy.data.libraries.remove(rig.library)
            self.pick()

    def rename(self):
        blocks = [block for block in (*bpy.context.scene.objects, *bpy.data.actions) if not block.library]
        self.dice.choice([block for block in blocks if not block.override_library]).name = self.dice.choice(
            ["Hero", 'a"b', "左手"]
        )

    def duplicate(self):
        if len(self.rigs()) < 3 and not self.pick().override_library:
            bpy.ops.object.duplicate(linked=self.dice.random() < 0.5)

    def change_mode(self):
        modes = ["POSE"] if self.pick().override_library else ["POSE", "POSE", "EDIT"]
        bpy.ops.object.mode_set(mode=self.dice.choice(modes))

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


def places(fcurves):
    moving = (curve.keyframe_points for (path, _), curve in fcurves.items() if path.endswith("].location"))
    return [keys for keys in moving if len(keys) > 9]


def spike(keys):
    """A hand edit is a whole number of metres on one key, which a bake carries as an offset."""
    return round(keys[5].co.y - keys[4].co.y)


def marks():
    """One that a shorter range leaves out waits in the take's polish."""
    polish = (record_of(action).polish[""].values() for action in bpy.data.actions)
    waiting = {round(offset) for each in polish for _, offsets in each for offset in offsets.flat}
    return waiting | {spike(keys) for action in bpy.data.actions for keys in places(action_curves(action))}


def all_takes(rigs):
    """A checksum of each take's curves, by the character and the take's name."""
    digest, read_curve = (getattr(module("addon.blender.curves"), name) for name in ("digest", "read_curve"))
    return {
        (rig.lmaik.identity, take.name): digest(map(read_curve, action_curves(take.action).values()))
        for rig in rigs
        for take in rig.lmaik.takes
    }


def active_name(rig):
    return rig.lmaik.identity, rig.lmaik.takes[rig.lmaik.take_index].name


def played(rigs):
    """How each character's active take plays, on two frames of a scene apart, so that the playhead stays."""
    rigs = [rig for rig in rigs if not rig.data.is_editmode and module("addon.takes.layers").is_playing_take(rig)]

    def read(rig):
        return [
            rig.matrix_world @ rig.pose.bones[name].matrix
            for name in ("Head", "RightHand", "LeftHandIndex1", "LeftFoot")
        ]

    with module("addon.live.watch").suspended():
        poses = module("addon.blender.playback").play(bpy.context.scene, np.array([7, 33]), rigs, read)
    return dict(zip(map(active_name, rigs), poses, strict=True))


def catch_up(rigs):
    """As the timer does in a window, where Live can play the scene."""
    watch = module("addon.live.watch")
    for rig in (rig for rig in rigs if "cannot play" in watch.problem(rig)):
        watch.set_problem(rig)
        watch.refresh(bpy.context.scene, rig)


def own_actions():
    return {action["own"] for action in bpy.data.actions if "own" in action}


def test_a_thousand_random_steps(two_takes, tmp_path, capfd):
    animator = Animator(tmp_path, int(os.environ.get("LMAIK_SEED", 7)))
    animator.cast = [contents(take.action) for take in two_takes.lmaik.takes]
    bpy.ops.wm.save_as_mainfile(filepath=str(tmp_path / "cast.blend"), copy=True)
    imported = contents(add_clip(two_takes, "Imported"))
    bpy.data.actions["Imported"]["imported"] = True
    bpy.ops.lmaik.bake()
    bpy.ops.ed.undo_push()
    steps = ["bake", "drag", "switch_take"] * 3 + ["rekey", "set_up", "undo"] * 2 + ["redo"]
    steps += ["toggle", "edit_a_curve", "delete_a_rig", "delete_empties", "add_an_empty", "scrub", "rename"]
    steps += ["add_or_remove_a_take", "bring_in", "duplicate", "change_mode", "save", "reopen", "disable_and_enable"]
    steps += ["key_an_action", "look_at_another_take", "drive", "add_a_layer", "key_the_object_or_a_slider"]
    steps += ["pose_with_no_keys", "key_a_pose", "add_or_remove_a_take", "switch_take", "switch_take"]
    seen, own = {}, set()
    blocks, takes, history = [], all_takes(animator.rigs()), set()
    done, waiting = deque(maxlen=8), None
    for number in range(STEPS):
        step, animator.touched, before = animator.dice.choice(steps), None, takes
        getattr(animator, step)()
        done.append(step)
        if step in {"undo", "redo"}:
            animator.edits = [*marks().intersection(animator.edits)]
        elif step != "save":
            bpy.ops.ed.undo_push()
        bpy.context.view_layer.update()

        catch_up(animator.rigs())
        takes, rig = all_takes(animator.rigs()), animator.touched
        history.update(map(hash, before.items()))
        changed = {take for take in takes.keys() & before.keys() if takes[take] != before[take]}
        if step in {"undo", "redo"}:
            changed = {take for take in changed if hash((take, takes[take])) not in history}
        edited = rig and active_name(rig)
        assert changed <= {edited, waiting}, f"step {number}, after {[*done]}, changed a take that it did not edit"
        seen = (
            {}
            if step in {"undo", "redo"}
            else {name: seen[name] for name in seen.keys() & takes.keys() - {edited, waiting}}
        )
        for name, poses in played(animator.rigs()).items():
            off = abs(poses - seen.setdefault(name, poses)).max(axis=(0, 2, 3))
            assert off.max() < 1e-4, f"step {number}, after {[*done]} on {edited}: {name} is off by {off}"
        assert step in {"undo", "redo"} or own_actions() >= own, f"step {number}, after {[*done]}, lost an action"
        own = own_actions()
        # Live answers an edit that is made in Edit Mode on leaving it.
        waiting = None if bpy.context.mode != "EDIT_ARMATURE" else edited if rig == bpy.context.object else waiting
        if step not in {"undo", "redo", "delete_a_rig", "add_or_remove_a_take"}:
            assert takes.keys() >= before.keys(), f"step {number}, {step}, lost a take"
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
    bpy.ops.lmaik.new_take()
    rig.lmaik.use_floor = False
    key_shot(rig)
    bpy.ops.lmaik.bake()
    assert key_miss(rig, EFFECTORS) < MM
