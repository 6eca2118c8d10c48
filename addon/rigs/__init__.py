"""A character: its bone map, controls, fingers and shape, and how a motion becomes its bones' values."""
