"""One picture of a puppet, through an orthographic camera that follows its hips."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from ..maths.rotations import Array, X, from_rotvec, from_yaw, unit
from ..rig.figure import ENDS, HIPS
from .puppet import LEFT, RIGHT, Puppet

BACKGROUND = (246, 245, 242)
_FLOOR, _GRID, _SHADOW = (230, 228, 223), (200, 198, 194), (150, 150, 158)
_PITCH = np.radians(12)
_LIGHT = unit(np.array([-0.45, 0.65, 0.62]))  # in the camera's axes
_GRID_STEP, _FLOOR_RADIUS = 0.25, 1.1
_SUPERSAMPLING = 2


@dataclass(frozen=True)
class Framing:
    """What every picture of a sheet shows, in metres from the floor under the hips."""

    half_width: float
    bottom: float
    top: float
    height: int  # pixels

    @property
    def width(self) -> int:
        return round(self.height * 2 * self.half_width / (self.top - self.bottom))


def camera_axes(yaw: float) -> Array:
    """Rows: the picture's right, its up, and the way towards a camera that stands at this yaw."""
    return from_rotvec(_PITCH * X) @ from_yaw(np.array(-yaw))


def camera_targets(puppet: Puppet) -> Array:
    """The point on the floor that each frame is centred on. It stays put until the figure travels."""
    under_hips = puppet.joints[:, HIPS] * (1, 0, 1)
    middle = np.median(under_hips, axis=0)
    travels = np.percentile(np.linalg.norm(under_hips - middle, axis=1), 95) > 0.3
    return under_hips if travels else np.broadcast_to(middle, under_hips.shape)


def render(puppet: Puppet, frame: int, target: Array, axes: Array, framing: Framing, trail: int) -> Image.Image:
    """`trail` is how many frames of the hands' and feet's paths to draw."""
    size = (framing.width * _SUPERSAMPLING, framing.height * _SUPERSAMPLING)
    scale = float(size[1] / (framing.top - framing.bottom))

    def project(points: Array) -> Array:
        """To pixels across and down, and pixels towards the camera."""
        return ((points - target) @ axes.T * (1, -1, 1) + (framing.half_width, framing.top, 0)) * scale

    picture = Image.new("RGB", size, _FLOOR)
    pen = ImageDraw.Draw(picture)
    corner = np.round(target / _GRID_STEP) * _GRID_STEP
    for step in np.arange(-6, 7) * _GRID_STEP:
        for line in ([[step, 0, -2], [step, 0, 2]], [[-2, 0, step], [2, 0, step]]):
            pen.line(_flat(project(corner + line)), _GRID, _SUPERSAMPLING)
    across, down = np.meshgrid(*(np.arange(extent, dtype=np.float32) for extent in size), sparse=True)
    x, y, _ = project(target)
    fade = 2.5 - 2.5 * np.hypot((across - x) / framing.half_width, (down - y) / np.sin(_PITCH) / _FLOOR_RADIUS) / scale
    floor = Image.fromarray((255 * np.clip(fade, 0, 1)).astype(np.uint8))
    picture = Image.composite(picture, Image.new("RGB", size, BACKGROUND), floor)

    ends = puppet.ends[frame]
    shadow = _shadow(project(ends * (1, 0, 1)), puppet.radii * scale, ends[..., 1].min(axis=1), size)
    picture.paste(_SHADOW, mask=shadow.filter(ImageFilter.GaussianBlur(0.008 * scale)))
    paths = project(puppet.joints[max(frame - trail, 0) : frame + 1, ENDS])
    for path, colour in zip(paths.swapaxes(0, 1), (LEFT, RIGHT) * 2, strict=True):
        if len(path) > 1:
            ImageDraw.Draw(picture, "RGBA").line(_flat(path), (*colour, 130), _SUPERSAMPLING, joint="curve")

    pixels, depths = np.array(picture), np.full(size[::-1], -np.inf, np.float32)
    for capsule, radii, colour in zip(project(ends), puppet.radii * scale, puppet.colours, strict=True):
        _draw_capsule(pixels, depths, capsule, radii, colour)
    return Image.fromarray(pixels).reduce(_SUPERSAMPLING)


def _flat(points: Array) -> list[float]:
    return np.clip(points[:, :2], -1e5, 1e5).ravel().tolist()


def _shadow(capsules: Array, radii: Array, heights: Array, size: tuple[int, int]) -> Image.Image:
    """The figure seen from above, darkest under whatever is nearest the floor, so that contacts can be read."""
    mask = Image.new("L", size)
    pen = ImageDraw.Draw(mask)
    shares = np.linspace(0, 1, 7)[:, None]
    for index in np.argsort(-heights):
        darkness = int(60 + 170 * np.exp(-max(heights[index] - 0.03, 0) / 0.06))
        (start, end), radius = capsules[index], 1.25 * radii[index].mean()
        for x, y, _ in start + shares * (end - start):
            pen.ellipse((x - radius, y - 0.4 * radius, x + radius, y + 0.4 * radius), darkness)
    return mask


def _draw_capsule(pixels: Array, depths: Array, ends: Array, radii: Array, colour: Array) -> None:
    low = np.clip((ends[:, :2] - radii[:, None]).min(axis=0), 0, depths.shape[::-1]).astype(int)
    high = np.clip((ends[:, :2] + radii[:, None]).max(axis=0) + 2, 0, depths.shape[::-1]).astype(int)
    window = np.s_[low[1] : high[1], low[0] : high[0]]
    x, y = np.meshgrid(np.arange(low[0], high[0]) - ends[0, 0], np.arange(low[1], high[1]) - ends[0, 1], sparse=True)

    # A capsule is a swept sphere. Find the sphere that is nearest the camera at each pixel.
    dx, dy, dz = ends[1] - ends[0]
    flat = np.hypot(dx, dy) + 1e-6
    along, aside = (x * dx + y * dy) / flat, (x * dy - y * dx) / flat
    shares = np.clip(along / flat, 0, 1)
    for _ in range(2):  # the radius and the place along the capsule depend on each other
        radius = radii[0] + shares * (radii[1] - radii[0])
        nearer = np.sqrt(np.maximum(radius**2 - aside**2, 0)) * dz / np.hypot(flat, dz)
        shares = np.clip((along + nearer) / flat, 0, 1)
    right, up = (x - shares * dx) / radius, (shares * dy - y) / radius
    facing = 1 - right**2 - up**2
    towards = np.sqrt(np.maximum(facing, 0))
    depth = ends[0, 2] + shares * dz + radius * towards
    seen = (facing > 0) & (depth > depths[window])

    lit = np.clip(right[seen] * _LIGHT[0] + up[seen] * _LIGHT[1] + towards[seen] * _LIGHT[2], 0, 1)[:, None]
    shade = (0.58 + 0.46 * lit) * (0.8 + 0.2 * np.minimum(2.5 * towards[seen], 1))[:, None]
    depths[window][seen] = depth[seen]
    pixels[window][seen] = np.minimum(colour * shade + 22 * lit**14, 255)
