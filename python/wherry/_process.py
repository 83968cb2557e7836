"""What happens once in a process: at import, and at exit."""

import atexit
import os
import sys
import time
from typing import NoReturn

from . import _core, errors

_EXIT_PATIENCE_SECONDS = 5.0


def start() -> None:
    _point_at_nvidia_wheels()
    atexit.register(_finish, os.getpid())
    if start_trace() or os.environ.get("WHERRY_CHECK") == "1":
        _report_before_leaving()


def start_trace() -> bool:
    """Whether there is one. Python has its own copy of the environment, which children may get."""
    variables = _core.start_trace()
    os.environb.update(variables)
    return bool(variables)


def _report_before_leaving() -> None:
    """The forked workers of multiprocessing leave by os._exit, which runs no exit handler."""
    leave = os._exit

    def finish_and_leave(status: int) -> NoReturn:
        _core.finish_reports()
        leave(status)

    os._exit = finish_and_leave


def _point_at_nvidia_wheels() -> None:
    folders = (os.path.join(entry, "nvidia") for entry in sys.path if os.path.isabs(entry))
    if roots := [folder for folder in folders if os.path.isdir(folder)]:
        os.environ.setdefault("WHERRY_CUDA_WHEELS", os.pathsep.join(roots))


def _drain(context: _core.Context, deadline: float) -> None:
    """Lets the default stream finish, which prints kernels' output and reports their faults."""
    end = _core.Event(context, timed=False).record()
    while not end.is_done():
        if time.monotonic() > deadline:
            return
        time.sleep(0.001)
    context.stream.synchronize()


def _finish(importing_process: int) -> None:
    deadline = time.monotonic() + (0 if _core.is_unwinding() else _EXIT_PATIENCE_SECONDS)
    ends_normally = os.getpid() == importing_process and not hasattr(sys, "last_value")
    try:
        for context in _core.open_contexts if ends_normally else []:
            _drain(context, deadline)
    except errors.Error as error:
        print(f"wherry: at exit: {error}", file=sys.stderr)
    finally:
        _core.close_to_threads()
