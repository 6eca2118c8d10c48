"""Live: when to bake, and how little. `watch` decides, `dragging` shows a drag at once, and `hooks` calls both."""
