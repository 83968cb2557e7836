"""The exit status of `wherry run --check`, which has to outlast every process of the program."""

import ctypes
import os
import resource
import signal
import sys
import tempfile
from pathlib import Path
from typing import NoReturn

_FOUND_ERRORS = 3
_SETTING = "WHERRY_CHECK_TALLY"
_PR_SET_PDEATHSIG = 1
_SI_KERNEL = 0x80
_PASSED_ON = {
    signal.SIGHUP,
    signal.SIGINT,
    signal.SIGQUIT,
    signal.SIGTERM,
    signal.SIGUSR1,
    signal.SIGUSR2,
}


def _wait_for(child: int) -> int:
    while True:
        received = signal.sigwaitinfo({*_PASSED_ON, signal.SIGCHLD})
        if received.si_signo == signal.SIGCHLD:
            ended, status = os.waitpid(child, os.WNOHANG)
            if ended:
                return os.waitstatus_to_exitcode(status)
        elif received.si_code != _SI_KERNEL:  # a terminal signals the child itself
            os.kill(child, received.si_signo)


def _end_like(status: int) -> NoReturn:
    if status < 0:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        if -status != signal.SIGKILL:
            signal.signal(-status, signal.SIG_DFL)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, [-status])
        signal.raise_signal(-status)
    os._exit(status)


def supervise() -> None:
    """Returns in a child process. This one waits for that, and ends as it does or with status 3."""
    outer_tally = os.environ.get(_SETTING)
    descriptor, os.environ[_SETTING] = tempfile.mkstemp(prefix="wherry-check-")
    os.close(descriptor)
    tally = Path(os.environ[_SETTING])
    on_child = signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, {*_PASSED_ON, signal.SIGCHLD})
    child = os.fork()
    if not child:
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
        signal.signal(signal.SIGCHLD, on_child)
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        return

    status = _wait_for(child)
    errors = tally.read_text() if tally.exists() else ""
    tally.unlink(missing_ok=True)
    if not errors:
        _end_like(status)
    if outer_tally and os.path.exists(outer_tally):
        with open(outer_tally, "a") as outer:
            outer.write(errors)
    count = len(errors.splitlines())
    summary = f"wherry: --check found {count} error{'s' * (count > 1)}"
    if status < 0:
        summary += f", and the program was ended by a signal: {signal.strsignal(-status)}"
    print(summary, file=sys.stderr, flush=True)
    _end_like(_FOUND_ERRORS)
