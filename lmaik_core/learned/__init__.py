"""Everything that was trained on capture: the two networks, the style, and the files that hold them."""
