"""The learned half of a solve."""

from ..guide.examples import find_examples
from ..guide.guide import Guide
from ..guide.library import Library
from ..plan.plan import Plan
from ..rig.body import Body
from .manner import in_manner, own_lean
from .model import Model
from .paths import Interpolation, Paths
from .sketch import Sketch, between_ticks, in_world, synthesize
from .style import changed, fidget, not_toppling, restyle, room
from .ticks import Ticks
from .upright import upright


def perform(
    model: Model, body: Body, plan: Plan, library: Library | None = None, moves: Guide | None = None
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
