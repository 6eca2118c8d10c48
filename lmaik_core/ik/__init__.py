"""Geometry on the rig's own proportions: goals, and the one stage that meets them."""
