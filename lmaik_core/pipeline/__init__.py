"""The stages of a solve. May import numpy, torch and `rig`, never `training` or a file format."""
