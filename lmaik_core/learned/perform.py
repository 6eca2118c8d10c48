"""The learned half of a solve."""

from dataclasses import astuple, replace

import numpy as np

from ..guide.examples import find_examples
from ..guide.guide import Guide
from ..guide.library import Library
from ..maths.signals import mix, smooth, widen
from ..plan.plan import Plan
from ..rig.body import Body
from ..rig.pose import Pose
from .manner import in_manner, own_lean
from .model import Model
from .paths import Interpolation, Paths
from .sketch import Sketch, between_ticks, in_world, synthesize
from .style import changed, fidget, not_toppling, restyle, room
from .ticks import SEED_SECONDS, Ticks
from .upright import upright


def perform(
    model: Model, body: Body, plan: Plan, library: Library | None = None, moves: Guide | None = None
) -> tuple[Paths, Sketch]:
    """The networks remember a stretch of another seed for long, so the rest of a take is performed without it."""
    (paths, sketch), timeline = _performed(model, body, plan, library, moves), plan.timeline
    seeds, counts = np.unique(timeline.seeds, return_counts=True)
    if len(seeds) == 1:
        return paths, sketch
    usual = replace(timeline, seeds=np.full(timeline.frames, seeds[counts.argmax()]))
    their_paths, theirs = _performed(model, body, replace(plan, timeline=usual), library, moves)
    blur = SEED_SECONDS * timeline.fps
    varied = smooth(widen(1.0 * (timeline.seeds != usual.seeds), 2 * blur), blur)
    shares = sketch.ticks.sample(varied)
    plain, styled = (
        Pose(mix(old.rotations, new.rotations, shares), mix(old.root, new.root, shares))
        for old, new in ((theirs.plain, sketch.plain), (theirs.styled, sketch.styled))
    )
    paths = Paths(*(mix(old, new, varied) for old, new in zip(astuple(their_paths), astuple(paths), strict=True)))
    return paths, replace(sketch, plain=plain, styled=styled, toes_rest=mix(theirs.toes_rest, sketch.toes_rest, varied))


def _performed(
    model: Model, body: Body, plan: Plan, library: Library | None, moves: Guide | None
) -> tuple[Paths, Sketch]:
    ticks = Ticks.over(plan.timeline)
    sliders = ticks.sample(plan.timeline.sliders)
    keyed = Interpolation(model.interpolator, body, plan, ticks)
    guide = find_examples(library, keyed)
    guide = moves.over(guide) if moves else guide
    paths = keyed.paths(sliders, guide)
    still, toes_rest, view, hidden = synthesize(model.synthesizer, plan, paths, ticks, sliders, guide)
    fidgets = fidget(model.table("fidgets"), model.table("fidget_hertz"), ticks, paths.planted)
    plain = changed(upright(plan, ticks, view, still), ticks.closed(fidgets * room(still)[:, None, None]))
    paths, plain, own = in_manner(model, plan, ticks, view, paths, plain)
    styled = restyle(model.synthesizer, hidden, own, view, ticks, sliders)
    styled = not_toppling(styled, plain, own_lean(plan.timeline.manner))
    detail = between_ticks(moves, ticks) if moves else 0
    return paths, Sketch(ticks, in_world(plain, view), in_world(styled, view), toes_rest, detail)
