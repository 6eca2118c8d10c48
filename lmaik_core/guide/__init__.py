"""Captured movement, laid on the timeline for the networks to follow. May import numpy, `rig`, `plan` and `learned`."""
