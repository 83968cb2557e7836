"""Events, and the commands that only order others."""

from __future__ import annotations

import itertools
import os
import struct
import threading
from collections.abc import Callable, Iterable
from typing import Any

from wherry import _opencl

from ._constants import status_code
from ._context import CommandQueue, Context, known_queue
from ._errors import refusal
from ._info import Wrapper, ask, created, expose, unsigned
from ._info_keys import event_info, profiling_info

_NOTE = struct.Struct("ii")
_COMPLETE = 0


class _Callbacks:
    """Drivers announce events through a pipe, and each callback then gets a thread of its own."""

    def __init__(self) -> None:
        self._waiting: dict[int, tuple[Event, Callable[[int], object]]] = {}
        self._tickets = itertools.count()
        self._lock = threading.Lock()
        self._pipe: int | None = None

    def add(self, event: Event, state: int, function: Callable[[int], object]) -> None:
        with self._lock:
            if self._pipe is None:
                notes, self._pipe = os.pipe()
                threading.Thread(target=self._serve, args=[notes], daemon=True).start()
            ticket = next(self._tickets) % 2**31
        self._waiting[ticket] = event, function
        try:
            event._notify(state, self._pipe, ticket)
        except Exception:
            del self._waiting[ticket]
            raise

    def _serve(self, notes: int) -> None:
        while note := os.read(notes, _NOTE.size):
            ticket, state = _NOTE.unpack(note)
            threading.Thread(target=self._call, args=[*self._waiting.pop(ticket), state]).start()

    @staticmethod
    def _call(event: Event, function: Callable[[int], object], state: int) -> None:
        if state == _COMPLETE:
            event.is_done()  # so that the runtime knows it too
        function(state)


_callbacks = _Callbacks()


class ProfilingInfoGetter:
    """An event's times, in nanoseconds: `queued`, `submit`, `start`, `end` and `complete`."""

    def __init__(self, event: Event) -> None:
        self.event = event

    def get_info(self, param: int) -> int:
        return self.event.get_profiling_info(param)

    def __getattr__(self, name: str) -> int:
        return self.get_info(getattr(profiling_info, name.upper()))


class Event(Wrapper, _opencl.Event):
    __slots__ = ("__weakref__",)
    context: Context

    @staticmethod
    def from_int_ptr(int_ptr_value: int, retain: bool = True) -> Event:
        event = Event()
        event._adopt(ask("clGetEventInfo", int_ptr_value, event_info.CONTEXT), int_ptr_value)
        event._hand_over("Event", retain)
        return event

    @property
    def int_ptr(self) -> int:
        return self.handle

    @property
    def profile(self) -> ProfilingInfoGetter:
        return ProfilingInfoGetter(self)

    def get_info(self, param: int) -> Any:
        if param == event_info.COMMAND_TYPE and self._command_type:
            return self._command_type
        answer = ask("clGetEventInfo", self.handle, param)
        if param == event_info.COMMAND_EXECUTION_STATUS and answer == _COMPLETE:
            self.is_done()  # so that the runtime knows it too
        return answer

    def get_profiling_info(self, param: int) -> int:
        queue = known_queue(
            unsigned(_opencl.query("clGetEventInfo", self.handle, event_info.COMMAND_QUEUE))
        )
        if queue and queue._hides_profiling:
            raise refusal("clGetEventProfilingInfo", status_code.PROFILING_INFO_NOT_AVAILABLE)
        handle = self.handle
        # Work of several commands lasts from the end of one marker to the end of another.
        if self._start and param not in (profiling_info.END, profiling_info.COMPLETE):
            handle = self._start.handle
            param = profiling_info.END if param == profiling_info.START else param
        time = int(ask("clGetEventProfilingInfo", handle, param))
        self.is_done()  # only a command that has ended has times
        return time

    def set_callback(self, type: int, cb: Callable[[int], object]) -> None:
        """Calls `cb(status)`, on another thread, once the command reaches the status `type`."""
        if not callable(cb):
            raise TypeError(f"expected a function, not {cb!r}")
        _callbacks.add(self, type, cb)


class NannyEvent(Event):
    """Keeps a copy's host memory alive. Dropping it waits for the copy."""

    __slots__ = ()

    def get_ward(self) -> Any:
        return self._get_ward()


class UserEvent(Event):
    _is_open = False

    def __init__(self, context: Context) -> None:
        with created("Event", "clCreateUserEvent", context.int_ptr) as handle:
            self._adopt(context, handle)
        self._is_open = True
        _opencl.count_open_event(True)

    def set_status(self, status: int) -> None:
        _opencl.call("clSetUserEventStatus", self.handle, int(status) % 2**32)
        self._close()

    def _close(self) -> None:
        if self._is_open:
            self._is_open = False
            _opencl.count_open_event(False)

    def __del__(self, abandoned: list[Context] = []) -> None:  # noqa: B006
        """Commands may wait for it for ever, and closing their context would wait for them."""
        if self._is_open:
            abandoned.append(self.context)


WaitList = Iterable[Event] | None

expose(Event, event_info)
_opencl.connect(event_class=Event, nanny_class=NannyEvent)


def wait_for_events(events: Iterable[Event]) -> None:
    for event in events:
        event.wait()


def enqueue(queue: CommandQueue, wait_for: WaitList, function: str, *arguments: Any) -> Event:
    """Calls a clEnqueue function, with the arguments between its queue and its wait list."""
    event: Event = _opencl.enqueue(queue, wait_for, None, function, *arguments)
    return event


def enqueue_barrier(queue: CommandQueue, wait_for: WaitList = None) -> Event:
    return enqueue(queue, wait_for, "clEnqueueBarrierWithWaitList")
