"""A warm process that runs one task at a time, and can be killed at any moment.

It is started as a program of its own. `multiprocessing` would import the host application's
main module again, and cannot start children from some servers' processes.
"""

import os
import pickle
import signal
import subprocess
import sys
import time
import traceback
from collections.abc import Callable
from contextlib import suppress
from pkgutil import resolve_name
from queue import Empty, SimpleQueue
from threading import Thread
from typing import IO, Any

import psutil

from lbfnn.errors import LbfnnError

TICK_SECONDS = 0.05
IDLE_MEMORY_BYTES = 2**30  # a process that stays larger than this after a task is replaced


class Died(Exception):
    """The process ended, or its task failed in a way that nobody foresaw."""


class OutOfMemory(Exception):
    pass


class OutOfTime(Exception):
    pass


class Child:
    """Runs the functions of `module`, after its `warm_up`. One thread uses it at a time."""

    def __init__(self, module: str, *, niceness: int = 0) -> None:
        self._command = [sys.executable, "-P", "-m", __name__, module, str(niceness)]
        self._process: psutil.Popen | None = None
        self._messages: SimpleQueue[tuple[str, Any]] = SimpleQueue()
        self.closed = False

    def start(self) -> psutil.Popen:
        if self.closed:
            raise Died("it was stopped")
        if self._process is None or self._process.poll() is not None:
            self._kill()
            pipe = subprocess.PIPE
            self._process = psutil.Popen(self._command, stdin=pipe, stdout=pipe)
            self._messages = SimpleQueue()
            Thread(target=_pump, args=(self._process.stdout, self._messages), daemon=True).start()
        return self._process

    def run(
        self,
        function: str,
        *args: Any,
        memory: int,
        seconds: float,
        watch: Callable[[Any], None] = lambda report: None,
    ) -> Any:
        """The function's result. `watch` is called often with its last report, and may raise."""
        process = self.start()
        try:
            with suppress(BrokenPipeError):  # its death arrives as a message
                _send(process.stdin, function, args)
            kind, value = self._await(process, memory, seconds, watch)
        except BaseException:
            self._replace()
            raise
        if _memory(process) > min(memory, IDLE_MEMORY_BYTES):
            self._replace()
        if kind == "error":
            raise value
        return value

    def close(self) -> None:
        self.closed = True
        self._kill()

    def _await(
        self, process: psutil.Popen, memory: int, seconds: float, watch: Callable[[Any], None]
    ) -> tuple[str, Any]:
        report, deadline = None, float("inf")
        while True:
            with suppress(Empty):
                kind, value = self._messages.get(timeout=TICK_SECONDS)
                if kind == "begun":  # warming up does not count
                    deadline = time.monotonic() + seconds
                elif kind == "report":
                    report = value
                elif kind == "closed":
                    raise Died(f"its process ended with status {process.wait()}")
                else:
                    return kind, value
            if _memory(process) > memory:
                raise OutOfMemory
            if time.monotonic() > deadline:
                raise OutOfTime
            watch(report)

    def _replace(self) -> None:
        self._kill()
        with suppress(Died):
            self.start()

    def _kill(self) -> None:
        process, self._process = self._process, None
        if process is not None:
            with suppress(psutil.NoSuchProcess):
                process.kill()
            process.wait()
            with suppress(BrokenPipeError):
                process.stdin.close()


def _memory(process: psutil.Process) -> int:
    try:
        return process.memory_info().rss
    except psutil.NoSuchProcess:
        return 0


def _send(pipe: IO[bytes], kind: str, value: Any = None) -> None:
    pipe.write(pickle.dumps((kind, value)))
    pipe.flush()


def _pump(pipe: IO[bytes], messages: SimpleQueue[tuple[str, Any]]) -> None:
    with pipe, suppress(EOFError, pickle.UnpicklingError):
        while True:
            messages.put(pickle.load(pipe))
    messages.put(("closed", None))


def _follow_parent(tasks: SimpleQueue[tuple[str, Any]]) -> None:
    _pump(sys.stdin.buffer, tasks)
    os._exit(0)


def _perform(task: Callable[..., Any], args: Any, answers: IO[bytes]) -> None:
    _send(answers, "begun")
    try:
        _send(answers, "result", task(lambda *report: _send(answers, "report", report), *args))
    except (LbfnnError, OSError) as error:
        _send(answers, "error", error)
    except MemoryError:
        _send(answers, "error", OutOfMemory())
    except BaseException as error:  # a panic in compiled code is no Exception
        traceback.print_tb(error.__traceback__)  # without the message, which may quote cells
        _send(answers, "error", Died(f"it raised {type(error).__name__}"))


def serve(module: str, niceness: int) -> None:
    """Perform tasks until the parent is gone. Each gets a function to report through."""
    os.nice(niceness)  # before any thread starts, since each inherits it
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.SIG_IGN)  # the parent drains first, and then ends this one
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    tasks: SimpleQueue[tuple[str, Any]] = SimpleQueue()
    Thread(target=_follow_parent, args=(tasks,), daemon=True).start()
    resolve_name(f"{module}:warm_up")()
    for function, args in iter(tasks.get, ("closed", None)):
        _perform(resolve_name(f"{module}:{function}"), args, answers)


if __name__ == "__main__":
    # Under its own name, so that the parent knows the exceptions that it sends.
    resolve_name("lbfnn.services.child:serve")(sys.argv[1], int(sys.argv[2]))
