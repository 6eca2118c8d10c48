"""The footstep plan. Where foot keys are far apart, it adds the contacts between them as holds.

A network asked to fill a long gap averages the left foot going first with the right, and glides. Given the contacts,
it only has to draw each swing, which it does well.
"""

from itertools import pairwise
from math import ceil, dist, inf, sqrt

import numpy as np

from ..maths.rotations import LEVEL, Array, norm, on_ground
from ..maths.signals import larger_step, runs, smoothstep
from ..rig.body import Body
from ..rig.figure import ARMS, HIPS_PATH, LEG_LENGTH, LEGS, OFFSETS, ON_FLOOR, THIGHS
from .gait import Stance, Walk, step_length, swing_seconds
from .keys import Keys
from .timeline import SHUFFLE, Timeline

Gap = tuple[int, int]
Place = tuple[float, float, float]

_LONG_GAP_SECONDS = 0.6
_SHORTEST_WALK_SECONDS = 0.28
_LONGEST_STRIDE = 1.5


def plan_steps(body: Body, timeline: Timeline, keys: Keys, yaws: Array) -> tuple[Keys, Array, Array]:
    """The keys with every planted frame added, hints for the hands, and each tick's heading as the steps turn it."""
    plan = _Planner(body, timeline, keys, yaws)
    for left, right in plan.shared_gaps():
        plan.walk(left, right)
    plan.hold_shuffles()
    if plan.open_gaps(0) or plan.open_gaps(1):
        for foot in (0, 1):
            for gap in plan.open_gaps(foot):
                plan.step_alone(foot, gap)
        plan.hold_shuffles()
    return Keys(plan.positions, plan.mask), plan.hints, plan.yaws


class _Planner:
    def __init__(self, body: Body, timeline: Timeline, keys: Keys, yaws: Array) -> None:
        self.timeline, self.fps, self.yaws = timeline, timeline.fps, yaws.copy()
        self.keys, self.hints = keys, np.zeros(keys.mask.shape, bool)
        self.breadth = max(
            0.8 * dist(*body.rest[THIGHS].tolist()) / body.scale / (2 * OFFSETS.item(THIGHS.start, 0)), 1
        )
        self.long = _LONG_GAP_SECONDS * self.fps
        self.positions, self.mask = keys.positions.copy(), keys.mask.copy()
        self.feet, self.known = self.positions[:, LEGS], self.mask[:, LEGS]
        self._gaps: dict[int, list[Gap]] = {}
        self.swinging = np.zeros(self.known.shape, bool)
        self.lower_foot = np.minimum(*keys.lines[:, LEGS, 1].T).tolist()
        self.hold_shuffles()
        still = self.known[1:] & self.known[:-1] & (norm(self.feet[1:] - self.feet[:-1]) < 0.05 / self.fps)
        self.held = larger_step(still)

    def gaps(self, foot: int) -> list[Gap]:
        if foot not in self._gaps:
            self._gaps[foot] = [(a, b) for a, b in pairwise(self.known[:, foot].nonzero()[0].tolist()) if b - a > 1]
        return self._gaps[foot]

    def open_gaps(self, foot: int) -> list[Gap]:
        return [(a, b) for a, b in self.gaps(foot) if b - a >= self.long and not self.swinging[a + 1, foot]]

    def distance(self, foot: int, gap: Gap) -> float:
        return dist(self.feet[gap[0], foot].tolist(), self.feet[gap[1], foot].tolist())

    def hold_shuffles(self) -> None:
        for foot in (0, 1):
            for a, b in self.gaps(foot):
                if self.distance(foot, (a, b)) < SHUFFLE:
                    ease = smoothstep(np.arange(b - a) / (b - a))[:, None]
                    self.plant(foot, a, b - 1, self.feet[a, foot] + ease * (self.feet[b, foot] - self.feet[a, foot]))

    def plant(self, foot: int, first: int, last: int, place: Array | Place) -> None:
        self.feet[first : last + 1, foot], self.known[first : last + 1, foot] = place, True
        self._gaps.pop(foot, None)

    def support(self, frame: int) -> float:
        """The height of what is underfoot: the lower foot's, unless it is lower both before and after."""
        if self.held[frame, 0] or self.held[frame, 1]:
            return self.lower_foot[frame]
        reach = ceil(2 * self.fps)
        before, after = self.lower_foot[max(frame - reach, 0) : frame + 1], self.lower_foot[frame : frame + reach]
        level = max(min(before), min(after))
        return level if level > 2 * ON_FLOOR else min(level, ON_FLOOR / 2)

    def heights(self, frame: int) -> list[float]:
        """Of each foot, over what is underfoot."""
        support = self.support(frame)
        return [0.0 if self.held[frame, foot] else self.feet.item(frame, foot, 1) - support for foot in (0, 1)]

    def sliders(self, gap: Gap) -> list[float]:
        return self.timeline.sliders[round(sum(gap) / 2 / self.timeline.ticks.item(1))].tolist()

    def shared_gaps(self) -> list[tuple[Gap, Gap]]:
        """Long gaps that both feet cross at much the same time."""
        pairs, rights, index = [], self.open_gaps(1), 0
        for left in self.open_gaps(0):
            while index < len(rights) and rights[index][0] < left[1]:
                right = rights[index]
                overlap = min(left[1], right[1]) - max(left[0], right[0])
                far = max(self.distance(0, left), self.distance(1, right)) > _LONGEST_STRIDE
                if overlap >= self.long and (far or overlap > 0.6 * max(left[1] - left[0], right[1] - right[0])):
                    pairs.append((left, right))
                if right[1] > left[1]:
                    break
                index += 1
        return pairs + [(gap, gap) for gap in sorted(set(self.gaps(0)) & set(self.gaps(1))) if self._would_glide(gap)]

    def _would_glide(self, gap: Gap) -> bool:
        """Whether a short gap takes a standing pose to another place, so that both feet must step in it."""
        if not _SHORTEST_WALK_SECONDS * self.fps <= gap[1] - gap[0] < self.long:
            return False
        near, far = sorted(self.distance(foot, gap) for foot in (0, 1))
        return near > max(0.1, 0.6 * far) and max(self.heights(gap[0]) + self.heights(gap[1])) < 0.025

    def walk(self, left: Gap, right: Gap) -> None:
        a, b = max(left[0], right[0]), min(left[1], right[1])
        for foot, gap in enumerate((left, right)):
            for frame in (a, b):
                if not self.known[frame, foot]:
                    self._pass_through(foot, gap, frame)
        a, b = self._leap(a, b), self._leap(b, a)
        if b - a < _SHORTEST_WALK_SECONDS * self.fps or min(self.distance(foot, (a, b)) for foot in (0, 1)) < SHUFFLE:
            return
        _, spread, pace, _ = self.sliders((a, b))
        breadth = self.breadth * 2 ** (0.7 * spread)
        hands_are_free = not np.count_nonzero(self.mask[a + 1 : b, ARMS])
        walk = Walk(self._stance(a), self._stance(b), (b - a) / self.fps, breadth, pace, hands_are_free)
        hips, longest = self.keys.lines[a : b + 1, HIPS_PATH], inf
        if led_by_hips := np.count_nonzero(self.mask[a + 1 : b, HIPS_PATH]):
            # Keyed hips cannot dip into a long step.
            height = np.median(hips[:, 1] - self.lower_foot[a : b + 1])
            longest = max(2 * sqrt(max(LEG_LENGTH**2 - height**2, 0)), 0.3) * (1 + 0.3 * walk.speed)
        steps = walk.steps(self.timeline.seed % 2, longest)
        if led_by_hips:
            steps = walk.under(steps, on_ground(hips))
        levels = self.feet.item(a, 1 - steps[0].foot, 1), self.feet.item(b, steps[-2].foot, 1)
        for foot in (0, 1):
            own = [step for step in steps if step.foot == foot]
            places = [(s.place.imag, levels[0] + s.progress * (levels[1] - levels[0]), s.place.real) for s in own[:-1]]
            self._swing(foot, (a, b), [(a + s.leaves * self.fps, a + s.lands * self.fps) for s in own], places)
        if hands_are_free:
            ticks = self.timeline.ticks
            inside = slice(*ticks.searchsorted((a, b)))
            landings = [a + steps[0].leaves * self.fps, *(a + step.lands * self.fps for step in steps)]
            self.yaws[inside] = np.interp(ticks[inside], landings, [walk.start.yaw, *(step.yaw for step in steps)])

    def _pass_through(self, foot: int, gap: Gap, frame: int) -> None:
        """Give a foot a key where only the other has one: at its own nearby key, or swinging by on a longer way."""
        share = (frame - gap[0]) / (gap[1] - gap[0])
        nearest = gap[share > 0.5]
        start, end = self.feet[list(gap), foot]
        other_stays = self.known[min(frame, nearest) : max(frame, nearest), 1 - foot].all()
        if other_stays or abs(nearest - frame) < self.long:
            self.plant(foot, frame, frame, self.feet[nearest, foot])
        else:
            speed = self.distance(foot, gap) * self.fps / (gap[1] - gap[0])
            self.plant(foot, frame, frame, start + share * (end - start) + (0, 0.12 * min(speed / 0.5, 1), 0))

    def _leap(self, frame: int, other: int) -> int:
        """If both feet are in the air at one end of a gap, key where they meet the floor, and return that frame."""
        height = min(self.heights(frame))
        if height < 1.5 * ON_FLOOR:
            return frame
        fall = ceil((sqrt(2 * height / 9.81) + 0.08) * self.fps)
        if 2 * fall > abs(other - frame):
            return other
        landing = frame + (fall if other > frame else -fall)
        way = (self.feet[other] - self.feet[frame]) * LEVEL
        places = self.feet[other].copy()
        if (distance := float(norm(way.mean(axis=0)))) > 1 or self.heights(other)[0] > ON_FLOOR:
            places = self.feet[frame] + way * min(0.5 / max(distance, 1e-9), 0.4)
            places[:, 1] = self.support(frame)
        for foot in (0, 1):
            self.plant(foot, landing, landing, places[foot])
        self.held[landing] = True
        # Hands that are keyed with the jump go up with it, and not ahead of it.
        between = slice(min(frame, other) + 1, max(frame, other))
        for hand in np.flatnonzero(self.mask[other, ARMS] & ~self.mask[between, ARMS].any(axis=0)):
            self.positions[landing, hand] = self.positions[other, hand] + (places - self.feet[other]).mean(axis=0)
            self.hints[landing, hand] = True
        return landing

    def _stance(self, frame: int) -> Stance:
        left, right = (complex(z, x) for x, _, z in self.feet[frame].tolist())
        lifts = [min(max(height / ON_FLOOR - 0.4, 0), 4) for height in self.heights(frame)]
        return Stance((left, right), (lifts[0], lifts[1]), float(np.interp(frame, self.timeline.ticks, self.yaws)))

    def step_alone(self, foot: int, gap: Gap) -> None:
        """Cross a gap with one foot, in the times when the other can bear the weight."""
        a, b = gap
        heights = [self.heights(frame)[foot] for frame in gap]
        if min(heights) > 2.5 * ON_FLOOR:
            return  # it is being moved about in the air
        pace, distance = self.sliders(gap)[2], self.distance(foot, gap)
        raised = [height > ON_FLOOR for height in heights]
        chances = self._chances(1 - foot, gap)
        count = ceil(distance / max(2.3 * step_length(distance * self.fps / (b - a), pace), _LONGEST_STRIDE))
        count = max(min(count, len(chances)), 1 + all(raised))
        if len(chances) < count:
            chances = [(a + (b - a) * i // count, a + (b - a) * (i + 1) // count) for i in range(count)]
        swings = []
        # Of equal chances take the later, since a key usually marks a landing.
        for start, end in sorted(sorted(chances, key=lambda c: min(c[1] - c[0], 0.4 * self.fps))[-count:]):
            half = swing_seconds((end - start) / self.fps, pace) * self.fps / 2
            swings.append(((start + end) / 2 - half, (start + end) / 2 + half))
        if raised[0]:
            swings[0] = (a, a + swings[0][1] - swings[0][0])
        if raised[1]:
            swings[-1] = (b - swings[-1][1] + swings[-1][0], b)
        start, end = self.feet[list(gap), foot] - np.outer(heights, (0, 1, 0))
        self._swing(foot, gap, swings, [tuple(start + (end - start) * i / count) for i in range(1, count)])

    def _chances(self, foot: int, gap: Gap) -> list[Gap]:
        """The stretches of a gap in which this foot is at rest, or is yet to be planned."""
        a, b = gap
        known = self.known[a : b + 1, foot]
        resting = known[1:] & known[:-1] & (norm(np.diff(self.feet[a : b + 1, foot], axis=0)) < 0.15 / self.fps)
        edges = a + runs(resting)
        keys = [a, *(a + 1 + np.flatnonzero(known[1:-1])).tolist(), b]
        unplanned = [(c, d) for c, d in pairwise(keys) if not self.swinging[c + 1, foot]]
        return sorted((c, d) for c, d in [*map(tuple, edges.tolist()), *unplanned] if d - c >= 0.2 * self.fps)

    def _swing(self, foot: int, gap: Gap, swings: list[tuple[float, float]], places: list[Place]) -> None:
        """Plant a foot for all of a gap but its swings; `places` are where all but the last swing land."""
        a, b = gap
        start, end = self.feet[a, foot].copy(), self.feet[b, foot].copy()
        landed = a
        for (leaves, lands), place in zip([*swings, (b, b)], [start, *places, end], strict=True):
            self.plant(foot, landed, max(round(leaves), landed), place)
            landed = min(max(round(lands), a + 1), b)
        self.feet[a, foot] = start
        self.swinging[a:b, foot] = ~self.known[a:b, foot]
