"""Operators that may take seconds. From the interface they work in slices, between which Esc can stop them."""

from contextlib import ExitStack
from time import perf_counter
from typing import Any

import bpy
from bpy.types import Context, Event

from ...lmaik_core.errors import LmaikError
from ..blender.work import Work, finish
from ..live.watch import suspended
from .operator_base import RigOperator

_SLICE_SECONDS = 0.2

_under_way = ExitStack()  # closing it stops the work that is paused, if there is any


def stop_work(*_: Any) -> None:
    _under_way.close()


class LongOperator(RigOperator):
    """Subclasses write `work`. Called from a script, it runs to its end."""

    _work: Work[None] | None = None

    def work(self, context: Context) -> Work[None]:
        raise NotImplementedError

    def run(self, context: Context) -> None:
        finish(self.work(context))

    def execute(self, context: Context) -> set[Any]:
        stop_work()
        options = self.options
        if bpy.app.background or not options.is_invoke or options.is_repeat or options.is_repeat_last:
            return super().execute(context)
        self._begin(context)
        if (state := self._advance(context)) == {"RUNNING_MODAL"}:
            context.window_manager.modal_handler_add(self)
        return state

    def modal(self, context: Context, event: Event) -> set[Any]:
        """All other input is held back, as the scene is only borrowed."""
        if self._work is None or (event.type, event.value) == ("ESC", "PRESS"):
            self.cancel(context)
            self.report({"INFO"}, f"{self.bl_label} is cancelled")
            return {"CANCELLED"}
        return self._advance(context) if event.type == "TIMER" else {"RUNNING_MODAL"}

    def cancel(self, context: Context) -> None:
        if self._work is not None:
            stop_work()

    def _begin(self, context: Context) -> None:
        manager, handlers = context.window_manager, bpy.app.handlers
        _under_way.callback(setattr, self, "_work", None)
        _under_way.callback(context.workspace.status_text_set, None)
        _under_way.callback(manager.event_timer_remove, manager.event_timer_add(0.001, window=context.window))
        for hooks in (handlers.undo_pre, handlers.redo_pre, handlers.save_pre):  # which another window can start
            hooks.append(stop_work)
            _under_way.callback(hooks.remove, stop_work)
        _under_way.enter_context(suspended())
        self._work = self.work(context)
        _under_way.callback(self._work.close)

    def _advance(self, context: Context) -> set[Any]:
        deadline = perf_counter() + _SLICE_SECONDS
        with ExitStack() as ending:
            ending.callback(stop_work)
            try:
                for doing in self._work or ():
                    if perf_counter() > deadline:
                        context.workspace.status_text_set(f"{self.bl_label}: {doing}. Esc cancels")
                        ending.pop_all()
                        return {"RUNNING_MODAL"}
            except LmaikError as error:
                return self.refuse(error)
        return {"FINISHED"}
