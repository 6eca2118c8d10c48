"""bpy made plain: actions and slots, curves, transforms and meshes. Nothing here knows of the add-on's settings."""
