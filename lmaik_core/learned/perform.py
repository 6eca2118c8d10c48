"""The learned half of a solve."""

from ..plan.plan import Plan
from ..rig.body import Body
from .manner import in_manner, own_lean
from .model import Model
from .paths import Paths, interpolate
from .sketch import Sketch, in_world, synthesize
from .style import changed, fidget, not_toppling, restyle, room
from .ticks import Ticks
from .upright import upright


def perform(model: Model, body: Body, plan: Plan) -> tuple[Paths, Sketch]:
    ticks, seed = Ticks.over(plan.timeline), plan.timeline.seed
    sliders = ticks.sample(plan.timeline.sliders)
    paths = interpolate(model.interpolator, body, plan, ticks, sliders)
    still, toes_rest, view = synthesize(model.synthesizer, plan, paths, ticks, sliders)
    fidgets = fidget(model.table("fidgets"), model.table("fidget_hertz"), ticks, paths.planted, seed)
    plain = changed(upright(plan, ticks, view, still), ticks.closed(fidgets * room(still)[:, None, None]))
    paths, plain, own = in_manner(model, plan, ticks, view, paths, plain)
    styled = changed(own, restyle(model.stylist, model.table("flourishes"), own, view, ticks, sliders, seed))
    styled = not_toppling(styled, plain, own_lean(plan.timeline.manner))
    return paths, Sketch(ticks, in_world(plain, view), in_world(styled, view), toes_rest)
