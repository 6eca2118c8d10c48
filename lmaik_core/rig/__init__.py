"""Skeletons, bone mapping and retargeting. May import numpy and the top-level modules, never torch."""
