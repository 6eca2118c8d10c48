"""A keyed hand's ways from key to key, as the Interpolator's style head sees them. Trained models depend on this."""

from dataclasses import dataclass

import numpy as np

from ..maths.rotations import Array, dot, norm
from ..maths.signals import changes, fade, lerp, saturate, summed
from ..plan.keys import Keys
from ..rig.figure import ARMS, AT_EASE
from .features import RATE

# A stroke is one clear movement: it gets somewhere, in not too long, and most of its path is on the way there.
_LENGTHS, _SECONDS, _DIRECT = (0.05, 0.2), (3.5, 2.0), (0.5, 0.75)


@dataclass(frozen=True, eq=False)
class Strokes:
    """For each tick and each hand, as the viewpoint sees it."""

    hands: Array  # (ticks, 2, 3)
    chords: Array  # (ticks, 2, 3) from the key before to the key after
    share: Array  # of the time between those that is behind
    progress: Array  # along the chord, from 0 to 1
    seconds: Array  # from key to key
    rests: Array  # (2, ticks, 2): 1 where the hand is held before the stroke, and after it
    weights: Array  # 0 on a key, and wherever there is no stroke

    @staticmethod
    def of(keys: Keys, times: Array, hands: Array, keyed: Array) -> "Strokes":
        """`times` are the ticks' frames, and `keyed` (ticks, 2) is how much each hand's keys count."""
        gaps = keys.around(times)
        ends, share = gaps.ends[..., ARMS], gaps.share[:, ARMS]
        ticks = np.interp(keys.times[ends], times, np.arange(len(times)))
        ways = np.concatenate([hands, summed(norm(changes(hands)))[..., None]], axis=-1)
        start, end = np.stack([lerp(ways[:, side], ticks[..., side]) for side in (0, 1)], axis=2)
        chords, gone, spans = (end - start)[..., :3], (end - start)[..., 3], ticks[1] - ticks[0]
        progress = saturate(dot(hands - start[..., :3], chords) / (dot(chords, chords) + 1e-9))
        rests = 1 - np.array([keys.freedom[ends[0] - 1], keys.freedom[ends[1]]])
        clear = (
            fade(norm(chords), *_LENGTHS) * fade(spans / RATE, *_SECONDS) * fade(norm(chords) / (gone + 1e-9), *_DIRECT)
        )
        weights = keyed * gaps.freedom[:, ARMS] * clear * saturate(spans * np.minimum(share, 1 - share))
        return Strokes(hands, chords, share, progress, spans / RATE, rests, weights)

    def features(self) -> Array:
        """(ticks, 2 * STROKE_FEATURES), with zeros for a hand that has no stroke."""
        timing = [np.cos(np.pi * order * self.share) for order in (1, 2, 3)]
        numbers = np.stack(
            [*timing, 2 * self.progress - 1, np.minimum(self.seconds, _SECONDS[0]), *self.rests], axis=-1
        )
        parts = numbers, 2 * self.chords, 2 * (self.hands - AT_EASE[ARMS])
        return (np.concatenate(parts, axis=-1) * saturate(4 * self.weights)[..., None]).reshape(len(numbers), -1)

    def offsets(self, told: Array) -> Array:
        """(ticks, 2, 3) in metres, from the head's (ticks, 2, 4): a share of the chord, and a shift in chords."""
        return (told[..., :1] * self.chords + told[..., 1:] * norm(self.chords)[..., None]) * self.weights[..., None]
