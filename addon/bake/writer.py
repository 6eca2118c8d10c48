"""Which action a bake writes to, and how everything else that the animator made is kept."""

from collections.abc import Iterable
from contextlib import ExitStack
from typing import Any

import bpy
from bpy.types import Action, Object

from ..blender.actions import (
    Channel,
    Curves,
    action_bag,
    active_action,
    bound_curves,
    by_channel,
    curve_bag,
    new_action,
    new_curve,
    playing_tracks,
    show_changes,
)
from ..blender.bones import bone_path, owner_path
from ..blender.curves import Curve, copy_curve, group_of, is_constant, is_same, write_curves
from ..blender.values import REST, put_at_rest
from ..rigs.local_pose import Layout
from ..rigs.settings import settings_of
from ..takes.layers import is_playing_take
from ..takes.ownership import action_name, has_own_name, is_shared, keep, set_action, set_aside, switch_action
from ..takes.record import Record
from ..takes.settings import active_take
from ..takes.upgrade import upgrade_action
from ..takes.visits import end_visit

_LONGEST_NAME = 48  # letters, which leave room for a suffix


class TakeWriter:
    """Changes the active take's curves. What reverses each change goes on `undo`, which runs if the bake fails."""

    def __init__(self, rig: Object, undo: ExitStack) -> None:
        self._rig, self._undo = rig, undo
        self._before: dict[Channel, Curve | None] = {}  # of the channels that were changed
        self._let_go: Action | None = None
        self.earlier: Action | None = None  # what the take was, if that has to be kept
        self.ours: dict[Channel, Curve] = {}  # the curves that may be replaced, as they are now
        self.locked: dict[Channel, Curve] = {}

    def claim(self, layout: Layout, strip: Any, *, must_keep: bool) -> None:
        """Make the rig play an action that nothing else uses, with no other animation showing through."""
        rig, settings = self._rig, settings_of(self._rig)
        take, replaced = settings.action, None if is_playing_take(rig) else active_action(rig)
        stopped = by_channel(bound_curves(rig.animation_data)) if replaced else {}
        is_set_aside = (
            take and not is_playing_take(rig) and (take.use_fake_user or has_own_name(take, active_take(rig).name))
        )
        self._undo.callback(set_action, rig, take)
        end_visit(rig)
        if take is None:
            self._switch(new_action(action_name(rig, active_take(rig).name), rig))
        elif must_keep or is_set_aside:
            self.branch()
        elif is_shared(rig, take, strip):
            self._let_go = take
            self._switch(take.copy())
        else:
            switch_action(rig, take)
            self._undo.callback(self._put_back, take, self._before)
        if replaced and not Record(replaced):
            self._adopt(stopped, layout)
        put_at_rest(rig, () if take else stopped.keys() - by_channel(curve_bag(rig).fcurves).keys())
        _mute_clips(rig, layout)

    def branch(self) -> None:
        """Go on in a copy, and leave the take's action as it was before this bake."""
        if self.earlier is None:
            self.earlier, before = settings_of(self._rig).action, self._before
            self._switch(self.earlier.copy())
            self._put_back(self.earlier, before)

    def write(self, curves: dict[Channel, Curve]) -> None:
        """A curve of the animator's that is in the way is not lost: the take so far is set aside."""
        curves = {channel: curve for channel, curve in curves.items() if channel not in self.locked}
        existing = by_channel(curve_bag(self._rig).fcurves)
        if theirs := (existing.keys() & curves.keys()) - self.ours.keys():
            self.branch()
            self.drop(theirs)
            existing = by_channel(curve_bag(self._rig).fcurves)
        fresh = {
            one: curve for one, curve in curves.items() if one not in self.ours or not is_same(curve, self.ours[one])
        }
        for channel in fresh:
            self._before.setdefault(channel, self.ours.get(channel))
        self.ours |= fresh
        write_curves(curve_bag(self._rig), existing, fresh)

    def drop(self, channels: Iterable[Channel]) -> None:
        bag = curve_bag(self._rig)
        existing = by_channel(bag.fcurves) if (channels := set(channels) - self.locked.keys()) else {}
        for channel in channels:
            curve = self._before.get(channel, self.ours.get(channel))
            self._before[channel] = curve and curve._replace(group=group_of(existing[channel]))
            self.ours.pop(channel, None)
            bag.fcurves.remove(existing[channel])

    def finish(self) -> str:
        """Once the bake cannot fail. Returns the name of the action that was set aside, if one was."""
        keep(self._let_go)
        if not (earlier := self.earlier):
            return ""
        name, take_name = earlier.name, active_take(self._rig).name
        if has_own_name(earlier, take_name):
            name = action_name(self._rig, take_name)
        elif not earlier.library and not earlier.use_fake_user:
            earlier.name = f"{name[:_LONGEST_NAME]} Earlier"
        settings_of(self._rig).action.name = name
        set_aside(earlier)
        return earlier.name

    def _switch(self, action: Action) -> None:
        self._undo.callback(bpy.data.actions.remove, action)
        self._before = {}
        switch_action(self._rig, action)
        set_action(self._rig, action)
        upgrade_action(self._rig, action)  # a linked one could not be

    def _put_back(self, action: Action, before: dict[Channel, Curve | None]) -> None:
        if before:
            existing = by_channel((bag := action_bag(self._rig, action)).fcurves)
            write_curves(bag, existing, {channel: curve for channel, curve in before.items() if curve})
            for channel in (channel for channel in before.keys() & existing.keys() if before[channel] is None):
                bag.fcurves.remove(existing[channel])
            before.clear()
            show_changes(action)

    def _adopt(self, stopped: Curves, layout: Layout) -> None:
        """Copy what the animator keyed for this shot in the replaced action. Of a whole clip, that is its sliders."""
        bag, keyed = curve_bag(self._rig), {*map(bone_path, layout.keyed)}
        is_clip = any(owner_path(path) in keyed for path, _ in stopped)
        # An importer may key a still object on every frame, and with those keys the character could not be moved.
        placing = [fcurve for (path, _), fcurve in stopped.items() if path in REST]
        is_pinned = all(len(fcurve.keyframe_points) > 1 and is_constant(fcurve) for fcurve in placing)
        present = by_channel(bag.fcurves)
        for channel, fcurve in stopped.items():
            is_wanted = channel[0].startswith("lmaik.") or not (is_clip or (is_pinned and channel[0] in REST))
            if is_wanted and channel not in present:
                self._before[channel] = None
                copy_curve(fcurve, new_curve(bag, channel, group_of(fcurve)))


def _mute_clips(rig: Object, layout: Layout) -> None:
    """NLA tracks under the take that move the body would show wherever it has no curve. One of fingers may."""
    body = {".", *map(bone_path, (*layout.keyed, *layout.roots))}
    for track in playing_tracks(rig):
        channels = by_channel(one for strip in track.strips if not strip.mute for one in bound_curves(strip))
        if any(owner_path(path) in body and path.endswith(tuple(REST)) for path, _ in channels):
            track.mute = True
            put_at_rest(rig, channels)
