"""What an array shares with its views: the memory object, and the writes that may be under way."""

from __future__ import annotations

import warnings
from typing import Any

import pyopencl as cl

MOST_EVENTS = 16


class _WritesEvent(cl.Event):
    """The marker that stands for an array's writes."""

    __slots__ = ()

    def get_profiling_info(self, param: int) -> int:
        time = super().get_profiling_info(param)
        if param not in (cl.profiling_info.END, cl.profiling_info.COMPLETE):
            message = (
                "an array's event only tells when its writes had ended, since they are fused with "
                "other work; to time them, call enqueue_marker before and after"
            )
            warnings.warn(message, stacklevel=4)
        return time


class Storage:
    """Keeps reads and writes on any queue behind the earlier writes.

    Array work has no events of its own, which would keep it from being fused. A marker stands in
    for it once somebody asks, or once another queue needs to wait.
    """

    __slots__ = ("_awaited", "_events", "_unmarked", "_writer", "memory")

    def __init__(self, memory: Any, events: list[cl.Event] | None = None) -> None:
        self.memory = memory  # None for the pool's, until somebody asks
        self._events = [] if events is None else events
        self._writer: cl.CommandQueue | None = None
        self._unmarked = 0
        self._awaited: tuple[cl.CommandQueue, list[cl.Event]] | None = None

    @property
    def events(self) -> list[cl.Event]:
        """An event for each of the latest writes."""
        if self._writer is not None:
            marker = cl.enqueue_marker(self._writer)
            marker.__class__ = _WritesEvent
            self._events += [marker] * min(self._unmarked, MOST_EVENTS)
            self._writer, self._unmarked = None, 0
            self._drop_finished()
        return self._events

    def add_event(self, event: cl.Event) -> None:
        """Notes a write that has an event."""
        self._events.append(event)
        self._drop_finished()

    def note_write(self, queue: cl.CommandQueue) -> None:
        """Notes a write that has none, and that followed `prepare(queue)`."""
        self._writer = queue
        self._unmarked += 1

    def prepare(self, queue: cl.CommandQueue) -> None:
        """Makes the work that `queue` is given next wait for the writes."""
        events = self._events if self._writer is queue else self.events
        if events and self._awaited != (queue, events):
            cl.enqueue_barrier(queue, wait_for=events)
            self._awaited = (queue, events.copy())

    def finish(self) -> None:
        """Waits for the writes."""
        events = self.events.copy()
        if events:
            cl.wait_for_events(events)
        del self._events[: len(events)]
        self._awaited = None

    def _drop_finished(self) -> None:
        events, complete = self._events, cl.command_execution_status.COMPLETE
        while len(events) > MOST_EVENTS and events[0].command_execution_status == complete:
            del events[0]
