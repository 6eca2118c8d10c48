"""From keys and sliders to a full-body take. The networks give the style, and geometry gives the guarantees."""

import numpy as np

from .ik.fingers import pose_fingers
from .maths.rotations import Array, chunks, norm
from .model import Model, load_model
from .motion import OFF_THE_LOOP, OUT_OF_REACH, Miss, Motion
from .pipeline import aim, loops
from .pipeline.checks import check_shot
from .pipeline.clearance import clear_hands, lift_fingers
from .pipeline.feet import plant_toes, toe_rotations
from .pipeline.heels import raise_heels
from .pipeline.inference import interpolate, light_torch, synthesize
from .pipeline.limbs import bend_limbs, share_twist
from .pipeline.plan import Plan, make_plan
from .pipeline.pose import Pose
from .pipeline.reach import reach
from .pipeline.retarget import place_hips, retarget
from .pipeline.style import shape_body
from .pipeline.timeline import PATH_NAMES, lay_out
from .rig.body import Body
from .shot import Shot

_MISS = 0.001  # of the figure's metres


def solve(body: Body, shot: Shot, model: Model | None = None) -> Motion:
    """Animate a body through a shot's keys, with the shipped model unless another is given."""
    check_shot(body, shot)
    model = model or load_model()
    timeline = lay_out(body, shot)

    # Footsteps first, then the paths of the hands and feet, then the body that goes with them.
    plan = make_plan(body, timeline)
    with light_torch():
        paths = interpolate(model.interpolator, body, plan)
        sketch = synthesize(model.synthesizer, plan, paths)
    styled = shape_body(plan, paths, sketch, model.flourishes.numpy())

    # On the rig's own proportions: hold the contacts, and meet every key.
    pose = retarget(body, plan, paths, sketch, styled)
    del paths, sketch, styled  # large, on a long shot
    plant_toes(body, plan, pose)
    aim.look(body, timeline, pose, aim.LOOK_WITH_BODY)
    if timeline.travel is not None:
        loops.close(pose, timeline.baked.start, timeline.period, timeline.travel)
    aim.turn_hips_and_feet(body, timeline, pose)
    place_hips(body, plan, pose)
    joints = pose.joints(body)
    clear_hands(body, plan, pose, joints)
    raise_heels(body, plan, pose, joints)
    reach(body, plan, pose, joints)
    bend_limbs(body, plan, pose, joints)
    lift_fingers(plan, pose)
    aim.turn_hands(body, plan, pose)
    aim.look(body, timeline, pose, aim.LOOK_WITH_HEAD)
    share_twist(pose)
    motion = _motion(body, shot, plan, pose)
    return pose_fingers(motion, body, shot.grip, np.zeros((len(motion.heads), 2)))


def _motion(body: Body, shot: Shot, plan: Plan, pose: Pose) -> Motion:
    timeline, baked = plan.timeline, plan.timeline.baked
    segments, toes = pose.rotations[baked], toe_rotations(body, plan, pose)[baked]
    root = pose.root[baked] * body.scale + timeline.origin
    if shot.loop:
        root -= np.arange(len(root))[:, None] * timeline.belt * body.scale
    turns = np.empty((len(root), len(body.bones), 3, 3))
    heads, reached = np.empty(turns.shape[:-1]), np.empty((len(root), len(PATH_NAMES), 3))
    for part in chunks(len(root)):
        rotations = np.concatenate([segments[part], toes[part]], axis=1)
        turns[part], heads[part], reached[part] = body.pose_bones(rotations, root[part])
    contacts, misses = pose.toes_planted[baked] > 0.98, _misses(shot, reached, _MISS * body.scale)
    return Motion(body.skeleton, body.bones, turns, heads, shot.fps, shot.frame_start, contacts, misses)


def _misses(shot: Shot, reached: Array, tolerance: float) -> tuple[Miss, ...]:
    wanted = reached.copy()
    for path, name in enumerate(PATH_NAMES):
        if track := shot.tracks.get(name):
            inside = slice(*track.frames.searchsorted((shot.frame_start, shot.frame_end + 1)))
            wanted[track.frames[inside].astype(int) - shot.frame_start, path] = track.positions[inside]
    gaps = norm(wanted - reached).T
    misses = []
    for path, frame in zip(*(gaps > tolerance).nonzero(), strict=True):
        name, gap = PATH_NAMES[path], float(gaps[path, frame])
        repeats_a_key = shot.loop and frame == len(reached) - 1 and shot.frame_start in shot.tracks[name].frames
        cause = OFF_THE_LOOP if repeats_a_key and gap > 2 * gaps[path, 0] else OUT_OF_REACH
        misses.append(Miss(name, shot.frame_start + int(frame), gap, cause))
    return tuple(misses)
