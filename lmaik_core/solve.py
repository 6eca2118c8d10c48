"""From keys and sliders to a full-body take. The networks give the performance, and geometry gives the guarantees."""

from dataclasses import replace

from .edit.joins import with_joins
from .edit.layers import layered, looped_over_moves
from .edit.mirror import solve_reflected
from .edit.relative import solve_relative
from .guide.library import load_library
from .guide.staging import stage_moves
from .ik.contacts import find_contacts
from .ik.draft import draft
from .ik.fingers import pose_fingers
from .ik.gather import gather_goals
from .ik.load import laden_gaits
from .ik.meet import meet_goals, on_bones
from .learned.perform import perform
from .misses import find_misses
from .model import Model, load_model
from .motion import Motion
from .plan.checks import check_shot
from .plan.plan import make_plan
from .plan.timeline import lay_out
from .rig.body import Body
from .shot import Shot


def solve(body: Body, shot: Shot, model: Model | None = None, *, fingers: bool = True) -> Motion:
    """Animate a body through a shot's keys, with the shipped model unless another is given.

    Without `fingers`, a take from keys alone has only their `grips`, which is half the memory.
    """
    check_shot(body, shot)
    model = model or load_model()
    if shot.reflected:
        return solve_reflected(body, shot, lambda image, seen: solve(image, seen, model, fingers=fingers))
    motion, in_world = solve_relative(body, with_joins(body, shot), lambda plain: _take(model, body, plain, fingers))
    return replace(motion, misses=find_misses(body, in_world, motion))


def _take(model: Model, body: Body, shot: Shot, fingers: bool) -> Motion:
    def with_fingers(part: Shot) -> Motion:
        return pose_fingers(body, _generate(model, body, part))

    if shot.base or shot.poses:
        return layered(model, body, shot, with_fingers)
    if shot.loop and shot.moves:
        return looped_over_moves(body, shot, with_fingers)
    return with_fingers(shot) if fingers else _generate(model, body, shot)


def _generate(model: Model, body: Body, shot: Shot) -> Motion:
    # Footsteps first, then the paths of the hands and feet, then the body that goes with them.
    timeline, library = lay_out(body, shot), load_library(shot.library) if shot.library else None
    gaits = laden_gaits(model.gaits(timeline.sliders), timeline.loads)
    plan, moves = stage_moves(body, timeline, lambda timeline: make_plan(body, timeline, gaits))
    drafted = draft(body, plan, *perform(model, body, plan, library, moves))

    # On the rig's own proportions: hold the contacts, keep the balance, and meet every key.
    goals = gather_goals(body, plan, drafted, find_contacts(body, plan, drafted))
    pose = meet_goals(body, plan, drafted, goals)
    del drafted  # on a long take, each pose is tens of megabytes
    return on_bones(body, shot, plan, pose, goals)
