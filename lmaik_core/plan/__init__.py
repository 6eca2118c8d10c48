"""What is decided before a network runs: time, ground, heading, footsteps and how much each target counts."""
