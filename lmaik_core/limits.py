"""Sizes past which input is refused at once."""

from .errors import LmaikError

MAX_FRAMES = 100_000
MAX_SECONDS = 3_600
MAX_JOINTS = 4_096
MAX_FILE_BYTES = 256 * 2**20
MIN_FPS, MAX_FPS = 1, 1_000
MAX_LEGS_AWAY = 100_000  # how far a key may be from its rig, in leg lengths
MAX_ROUTE_POINTS = 100_000
MAX_GROUND_TRIANGLES = 5_000_000
MAX_DEGREES = 1_000_000  # of a facing, which counts whole turns
MAX_MOVES = 200
MAX_KILOGRAMS = 200  # in one hand
MAX_SEED = 2**31 - 1


def check_length(frames: int, fps: float) -> None:
    if frames > MAX_FRAMES or frames / fps > MAX_SECONDS:
        raise LmaikError(f"{frames:,} frames is past the limit of {MAX_FRAMES:,} frames or {MAX_SECONDS:,} seconds")
