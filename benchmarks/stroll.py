"""The shot that every benchmark bakes, at any length: a walk that stops and starts, with one hand reaching out."""

Point = tuple[float, float, float]


def stroll(frames: int) -> dict[str, dict[int, Point]]:
    """Keys on all four effectors about once a second, for a 1.75 m character. Y is up, and it walks along +Z."""
    keys: dict[str, dict[int, Point]] = {name: {} for name in ("left_hand", "right_hand", "left_foot", "right_foot")}
    for second, frame in enumerate([1, *range(25, frames + 1, 25)]):
        ahead = 0.7 * (second - second // 4)
        keys["left_hand"][frame] = (0.27, 0.93, ahead + 0.05)
        keys["right_hand"][frame] = (-0.3, 1.35, ahead + 0.35) if second % 2 else (-0.27, 0.93, ahead + 0.05)
        keys["left_foot"][frame] = (0.1, 0.08, ahead + 0.08)
        keys["right_foot"][frame] = (-0.1, 0.08, ahead - 0.08)
    return keys
