"""Bones that an export has cut loose from the body, such as the face and breasts of a DEF-only Rigify rig."""

import numpy as np

from ...maths.rotations import dot, norm
from ..skeleton import Skeleton
from .names import read_labels


def stray_bones(skeleton: Skeleton, body_parents: dict[int, int]) -> dict[int, int]:
    """For each loose bone, the bone of the body that must carry it.

    `body_parents` gives each posed bone's parent in the body, and -1 for the hips. Where those are the rig's own
    parents the rig is whole, and what lies outside the body (a root, a prop, a control) is meant to stay behind.
    """
    if all(parent < 0 or skeleton.parents[bone] == parent for bone, parent in body_parents.items()):
        return {}
    labels = read_labels(skeleton.names)
    above_body = {ancestor for bone in body_parents for ancestor in skeleton.lineage(bone)}
    carried, strays = set(body_parents), []
    for bone, parent in enumerate(skeleton.parents):
        if parent in carried:
            carried.add(bone)
        elif bone not in above_body and not labels[bone].helper:
            carried.add(bone)
            strays.append(bone)

    # Each body bone is the lines from its head to its children's, or to its tail if it has none.
    links = [(parent, skeleton.heads[bone]) for bone, parent in body_parents.items() if parent >= 0]
    links += [(bone, skeleton.tails[bone]) for bone in body_parents.keys() - body_parents.values()]
    starts = skeleton.heads[[bone for bone, _ in links]]
    spans = np.array([end for _, end in links]) - starts
    offsets = ((skeleton.heads[strays] + skeleton.tails[strays]) / 2)[:, None] - starts
    along = np.clip(dot(offsets, spans) / (dot(spans, spans) + 1e-12), 0, 1)
    gaps = norm(offsets - along[..., None] * spans)
    # A bone well clear of the body is a prop.
    near = 0.25 * np.ptp(starts[:, 1])
    return {stray: links[gap.argmin()][0] for stray, gap in zip(strays, gaps, strict=True) if gap.min() < near}
