"""Datasets, losses and the training loop. Not in the Blender zip, and never imported by inference."""
