"""Reading a Blender scene into the core's types, and making its empties. Never imports `take` or torch."""
