"""Work on motion that already exists."""
