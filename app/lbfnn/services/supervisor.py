"""Keeps one `lbfnn worker` running beside the API."""

import logging
import os
import subprocess
import sys
from threading import Event, Lock, Thread

from lbfnn.settings import Settings

RESTART_SECONDS = 1
STOP_SECONDS = 10
log = logging.getLogger(__name__)


class Supervisor:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._process: subprocess.Popen[bytes] | None = None
        self._stopped = Event()
        self._lock = Lock()

    def start(self) -> None:
        if self._settings.worker:
            Thread(target=self._keep_running, name="lbfnn-supervisor", daemon=True).start()

    def stop(self) -> None:
        """Let the worker hand its jobs back, and wait for it."""
        with self._lock:
            self._stopped.set()
        if self._process is not None:
            self._process.terminate()
            try:
                self._process.wait(STOP_SECONDS)
            except subprocess.TimeoutExpired:
                self._process.kill()

    def _keep_running(self) -> None:
        while process := self._launch():
            with process:
                status = process.wait()
            if not self._stopped.wait(RESTART_SECONDS):
                log.warning("worker ended, and is started again", extra={"status": status})

    def _launch(self) -> subprocess.Popen[bytes] | None:
        # An attached worker stops when its input closes, as it does however this process ends.
        command = [sys.executable, "-P", "-m", "lbfnn", "worker", "--attached"]
        environment = os.environ | self._settings.environment()
        with self._lock:
            if self._stopped.is_set():
                return None
            self._process = subprocess.Popen(command, env=environment, stdin=subprocess.PIPE)
            return self._process
