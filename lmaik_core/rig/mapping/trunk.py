"""The roles that follow once the limbs are known: the trunk, the clavicles and the toes."""

import numpy as np

from ...maths.rotations import Array, Y, norm, reject, unit
from .limbs import Pair
from .tree import Tree

_TRUNK_WORDS = ("hips", "spine", "neck", "head")


def find_trunk(tree: Tree, legs: Pair, arms: Pair) -> dict[str, int]:
    """Those of hips, spine, chest, neck and head that the rig has."""
    shoulders, thighs = arms.joints[:, 0].tolist(), legs.joints[:, 0].tolist()
    fork, chest = tree.common_ancestor(*shoulders, *thighs), tree.common_ancestor(*shoulders)
    split = fork < 0 or tree.labels[chest].helper or (chest == fork and _under_the_knees(tree, legs, chest))
    column, chest = _column_by_height(tree, legs, arms) if split else _column_by_hierarchy(tree, legs, arms, fork)
    if not column:
        return {}
    hips, below, above = column[0], column[1 : column.index(chest)], column[column.index(chest) + 1 :]
    roles = {"hips": hips} | ({"chest": chest} if chest != hips else {})
    if spine := [b for b in below if tree.apart(b, hips) and not tree.carries(b, legs.joints[:, 0]).any()]:
        roles["spine"] = spine[0]
    if above:
        *necks, roles["head"] = above
        necks = [bone for bone in necks if tree.apart(bone, chest) and tree.apart(bone, roles["head"])]
        necks = [bone for bone in necks if tree.labels[bone].word == "neck"] or necks
        # Capture skeletons often start the neck deep in the chest.
        clear = [bone for bone in necks if tree.points[bone, 1] > arms.middle[1] - 0.03 * legs.length]
        if necks:
            roles["neck"] = clear[0] if clear else necks[-1]
    return roles


def _under_the_knees(tree: Tree, legs: Pair, bone: int) -> bool:
    return bool(tree.points[bone, 1] < legs.points[:, 1:, 1].mean() < legs.middle[1])


def _column_by_hierarchy(tree: Tree, legs: Pair, arms: Pair, fork: int) -> tuple[list[int], int]:
    """The trunk's bones from the hips to the head, and the chest among them."""
    labels, parents = tree.labels, tree.skeleton.parents
    hips, chest = fork, tree.common_ancestor(*arms.joints[:, 0])
    if parents[fork] >= 0 and labels[fork].word == "spine" and labels[parents[fork]].word == "hips":
        hips = parents[fork]  # Biped hangs the thighs from the first spine bone
    column = [hips, *tree.between(hips, chest), chest] if chest != hips else [hips]
    # Biped also hangs the clavicles from the neck.
    high = tree.points[chest, 1] > arms.middle[1] + 0.04 * legs.length and len(column) > 3
    is_neck = chest != hips and (labels[chest].word == "neck" or (high and not labels[chest].word))
    necks = [chest] if is_neck else []
    above = _named_neck_and_head(tree, chest) or _midline_above(tree, chest, legs, arms)
    if above and not _is_named_head(tree, above[-1]):
        above = _cut_at_the_head(tree, necks + above, legs, arms)[len(necks) :]
    return column + above, parents[chest] if is_neck else chest


def _named_neck_and_head(tree: Tree, chest: int) -> list[int]:
    for bone in range(chest + 1, tree.bone_count):
        if _is_named_head(tree, bone) and tree.carries(chest, bone):
            return [*tree.between(chest, bone), bone]
    return []


def _cut_at_the_head(tree: Tree, path: list[int], legs: Pair, arms: Pair) -> list[int]:
    """The head is where eyes, jaw and hair branch off. Without those it is the last bone, unless that is the crown."""
    branches = [0 if tree.carries(bone, arms.joints[0, 0]) else tree.child_counts[bone] for bone in path]
    crown = arms.middle[1] + max(0.28 * legs.length, 0.45 * (arms.middle[1] - legs.middle[1]))
    if max(branches) > 1:
        path = path[: int(np.argmax(branches)) + 1]
    elif len(path) > 2 and tree.points[path[-1], 1] > crown and tree.labels[path[-1]].word not in _TRUNK_WORDS:
        path = path[:-1]
    while len(path) > 1 and not tree.apart(path[-1], path[-2]):
        path = path[:-1]
    return path


def _midline_above(tree: Tree, chest: int, legs: Pair, arms: Pair) -> list[int]:
    """The chain of bones that rises from the chest between the shoulders."""

    def rises(bone: int) -> bool:
        label, parent = tree.labels[bone], tree.skeleton.parents[bone]
        if label.word == "other" or label.end or tree.carries(bone, arms.joints[:, 0]).any():
            return False
        if not tree.apart(bone, parent):
            return bool(tree.children[bone])
        central = abs((tree.points[bone] - arms.middle) @ legs.across) < 0.06 * legs.length
        return bool(central and unit(tree.points[bone] - tree.points[parent])[1] > 0.5)

    def top(bone: int) -> float:
        return float(tree.points[tree.carries(bone, np.arange(len(tree.points))), 1].max())

    path = [chest]
    while rising := [bone for bone in tree.children[path[-1]] if rises(bone)]:
        path.append(max(rising, key=top))
    return path[1:]


def _is_named_head(tree: Tree, bone: int) -> bool:
    label = tree.labels[bone]
    return label.word == "head" and not (label.helper or label.end or label.side)


def _column_by_height(tree: Tree, legs: Pair, arms: Pair) -> tuple[list[int], int]:
    """The same for a hierarchy in pieces, where only names and places tell what belongs to the trunk."""
    offsets = (tree.skeleton.heads - legs.middle) / legs.length
    central = (abs(offsets @ legs.across) < 0.03) & (offsets[:, 1] > -0.25)
    bones = [b for b in np.flatnonzero(central).tolist() if not (tree.labels[b].helper or tree.labels[b].end)]
    if named := [bone for bone in bones if tree.labels[bone].word in _TRUNK_WORDS and not tree.labels[bone].side]:
        bones = named
    elif bones:
        longest = max(bones, key=lambda bone: tree.reach[bone])
        bones = [
            bone for bone in bones if tree.carries(longest, bone) and tree.carries(bone, int(tree.farthest[longest]))
        ]
    column = sorted(bones, key=lambda bone: offsets[bone, 1])
    column = column[: next((place + 1 for place, bone in enumerate(column) if _is_named_head(tree, bone)), None)]
    lower = [b for b in column if tree.points[b, 1] < arms.middle[1] and tree.labels[b].word not in ("neck", "head")]
    return (column, lower[-1]) if lower else ([], -1)


def find_clavicle(tree: Tree, chest: int, upper_arm: int, other_arm: int) -> int | None:
    """The bone that leads from the trunk to one shoulder."""
    line = [bone for bone in reversed(tree.skeleton.lineage(upper_arm)[1:]) if not tree.carries(bone, other_arm)]
    if not tree.carries(chest, upper_arm):
        side = tree.labels[upper_arm].side
        line = [b for b in range(tree.bone_count) if tree.labels[b].word in ("clavicle", "shoulder")]
        line = [bone for bone in line if tree.labels[bone].side == side != 0]
    bones = [
        b for b in line if tree.apart(b, upper_arm) and not tree.labels[b].helper and not tree.carries(upper_arm, b)
    ]
    ranks = {"clavicle": 0, "shoulder": 1}
    return min(bones, key=lambda bone: (ranks.get(tree.labels[bone].word, 2), tree.labels[bone].extras), default=None)


def find_toe(tree: Tree, foot: int, legs: Pair, forward: Array) -> int | None:
    """The bone at the ball of the foot, if one bone bends all the toes."""
    labels, ankle = tree.labels, tree.points[foot]
    below = np.flatnonzero(tree.carries(foot, np.arange(tree.bone_count))).tolist()
    if len(below) == 1 and labels[foot].side:
        below = [b for b in range(tree.bone_count) if labels[b].word == "toe" and labels[b].side == labels[foot].side]
    bones = [b for b in below if tree.apart(b, foot) and not labels[b].helper and not labels[b].twist]
    toes = [bone for bone in bones if labels[bone].word == "toe" and not labels[bone].end] or [
        bone for bone in bones if (tree.points[bone] - ankle) @ forward > 0.04 * legs.length
    ]
    firsts = [toe for toe in toes if tree.carries(np.array(toes), toe).sum() == 1]
    if not 0 < len(firsts) < 3:
        return None
    return max(firsts, key=lambda toe: tree.reach[toe] + float(norm(reject(tree.points[toe] - ankle, Y))))
