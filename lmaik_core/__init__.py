"""LMA-IK without Blender. Nothing here imports bpy, and importing this package does not import torch."""
