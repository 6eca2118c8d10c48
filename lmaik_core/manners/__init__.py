"""Manners: ways of moving, measured from example clips. May import numpy, `rig` and `plan`, never a network."""
