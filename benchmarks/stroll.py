"""The shot that every benchmark bakes, at any length: a walk that stops and starts, with one hand reaching out."""

from math import sin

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


def winding_route(frames: int) -> list[Point]:
    """About as long as the stroll, with a point for every half second."""
    return [(0.5 * sin(point / 5), 0.0, 0.3 * point) for point in range(1 + frames // 12)]


def rough_ground(frames: int) -> tuple[list[Point], list[tuple[int, int, int]]]:
    """The points and triangles of a bumpy strip under the stroll, 2 m wide, with a point every 10 cm."""
    columns, rows = 21, 30 + frames // 4
    places = [(column / 10 - 1, row / 10 - 1) for row in range(rows) for column in range(columns)]
    corners = [row * columns + column for row in range(rows - 1) for column in range(columns - 1)]
    faces = [face for at in corners for face in ((at, at + columns, at + 1), (at + 1, at + columns, at + columns + 1))]
    return [(x, 0.01 * sin(5 * x) * sin(3 * z), z) for x, z in places], faces
