"""Driving Blender's real interface from a script. Blender must be started with --enable-event-simulate.

A script is a generator: each `yield` lets Blender handle the events so far and redraw.
"""

import os
import traceback
from collections.abc import Generator, Iterator
from importlib import import_module
from typing import Any

import bpy
from bpy_extras.view3d_utils import location_3d_to_region_2d

TAB, UI = "LMA-IK", "bl_ext.user_default.lmaik.addon.ui"
Steps = Iterator[None]


def run(steps: Steps) -> None:
    """Blender exits when the steps end, with status 1 if they raise."""

    def advance() -> float | None:
        try:
            next(steps)
        except StopIteration:
            print("GUI steps finished", flush=True)
            os._exit(0)
        except BaseException:
            print(traceback.format_exc(), flush=True)
            os._exit(1)
        return 0.02

    bpy.app.timers.register(advance, first_interval=0.5, persistent=True)


def window() -> Any:
    return bpy.context.window_manager.windows[0]


def viewport() -> Any:
    return next(area for area in window().screen.areas if area.type == "VIEW_3D")


def region(kind: str) -> Any:
    return next(region for region in viewport().regions if region.type == kind)


def in_viewport(kind: str = "WINDOW") -> Any:
    """A context for calling operators, which a timer otherwise lacks."""
    return bpy.context.temp_override(window=window(), area=viewport(), region=region(kind))


def wait(rounds: int = 3) -> Steps:
    yield from [None] * rounds


def open_sidebar() -> Steps:
    with in_viewport():
        viewport().spaces.active.show_region_ui = True
    yield from wait(10)
    region("UI").active_panel_category = TAB
    viewport().tag_redraw()
    yield from wait()


def move(x: int, y: int) -> Steps:
    window().event_simulate("MOUSEMOVE", "NOTHING", x=x, y=y)
    yield


def press(key: str, x: int, y: int, **modifiers: bool) -> Steps:
    yield from move(x, y)
    for value in ("PRESS", "RELEASE"):
        window().event_simulate(key, value, x=x, y=y, **modifiers)
        yield
    yield from wait()


def press_in_viewport(key: str, **modifiers: bool) -> Steps:
    view = region("WINDOW")
    yield from press(key, view.x + view.width // 3, view.y + view.height // 4, **modifiers)


def hold(start: Any, end: Any) -> Steps:
    """Press the left button, and move with it down."""
    yield from move(start[0] + 1, start[1])  # a gizmo lights up on a move, and simulated ones may be merged
    yield from move(*start)
    window().event_simulate("LEFTMOUSE", "PRESS", x=start[0], y=start[1])
    yield
    for step in range(1, 5):
        yield from move(*(a + (b - a) * step // 4 for a, b in zip(start, end, strict=True)))


def let_go(x: int, y: int) -> Steps:
    window().event_simulate("LEFTMOUSE", "RELEASE", x=x, y=y)
    yield from wait()


def drag(x: int, y: int, distance: int, rise: int = 0) -> Steps:
    yield from hold((x, y), (x + distance, y + rise))
    yield from let_go(x + distance, y + rise)


def pixel_of(point: Any) -> tuple[int, int]:
    """Where a point of the scene is in the window."""
    view = region("WINDOW")
    x, y = location_3d_to_region_2d(view, view.data, point)[:]
    return view.x + round(x), view.y + round(y)


def in_timeline() -> Any:
    area = next(area for area in window().screen.areas if area.type == "DOPESHEET_EDITOR")
    main = next(region for region in area.regions if region.type == "WINDOW")
    return bpy.context.temp_override(window=window(), area=area, region=main)


def raise_timeline() -> Steps:
    """By dragging the edge above it."""
    yield from drag(viewport().x + 200, viewport().y - 1, 0, 50)


def timeline_pixel(frame: float, block: int | None = None) -> tuple[int, int]:
    """Of a frame: on the row of frame numbers, or else on one of the take's blocks."""
    with in_timeline():
        main: Any = bpy.context.region
        y = main.height - 10
        if block is not None:
            y = import_module(f"{UI}.blocks").laid_out(bpy.context)[1][block, 1::2].mean()
        return main.x + main.view2d.view_to_region(frame, 0, clip=False)[0], main.y + round(y)


def find_properties(*names: str) -> Generator[None, None, list[tuple[int, int]]]:
    """Where the sidebar's fields for these properties are. Blender tells only what is under the pointer."""
    sidebar, found = region("UI"), {}
    x = sidebar.x + sidebar.width // 2
    for y in range(sidebar.y + sidebar.height, sidebar.y, -12):
        yield from move(x, y)
        with in_viewport("UI"):
            hovered: Any = bpy.context.property
        if hovered:
            found[hovered[1].rpartition(".")[2]] = (x, y)
        if found.keys() >= {*names}:
            return [found[name] for name in names]
    raise LookupError(f"The sidebar shows {list(found)}, and not all of {names}")


def open_panels(*names: str) -> Steps:
    """Python cannot open a panel, so each is registered again as a new one, open or closed from the start."""
    for panel in import_module(f"{UI}.panels").SECTIONS:
        bpy.utils.unregister_class(panel)
        panel.bl_options = set() if panel.bl_label in names else {"DEFAULT_CLOSED"}
        panel.bl_idname = f"{panel.__name__}_{len(panel.bl_options)}"
        bpy.utils.register_class(panel)
    viewport().tag_redraw()
    yield from wait()
