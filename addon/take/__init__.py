"""Turning a solved motion into curves, and looking after the action that holds them. Never imports torch."""
