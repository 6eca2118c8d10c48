"""Seconds over which the IK eases a correction. Each step takes the scale that suits the part that it moves."""

INSTANT = 0.04  # a wrist or a heel
QUICK = 0.06  # a foot, a knee or a hand
BRISK = 0.1  # a limb as a whole
GENTLE = 0.14  # an elbow's swivel, the head, or a foot or a palm that settles
SLOW = 0.2  # the trunk
