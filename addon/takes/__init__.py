"""What a take owns, and choosing, copying and upgrading takes."""
