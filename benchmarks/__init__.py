"""Timings and their baselines. `python -m benchmarks` prints the tables of docs/speed.md."""
