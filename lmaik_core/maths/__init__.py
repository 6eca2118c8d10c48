"""Rotations and signals in numpy. Nothing here knows of bodies or shots."""
