"""From the scene to a shot, and from a motion to curves, with polish."""
