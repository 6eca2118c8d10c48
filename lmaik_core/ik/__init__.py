"""From the networks' sketch to a pose that meets its goals."""
