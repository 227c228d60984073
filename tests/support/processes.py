"""`lbfnn` commands as real processes."""

import json
import os
import socket
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import httpx
import psutil

from tests.support.waiting import free_port, until

LBFNN = (sys.executable, "-m", "lbfnn")
QUICK = {"variant": "elliptical", "params": {"components": 2}}


def environment(**settings):
    """This process's environment, with just these `LBFNN_*` settings."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("LBFNN_")}
    given = {"job_niceness": 0, **settings}  # a busy test machine would starve nice training
    return kept | {f"LBFNN_{k.upper()}": str(v) for k, v in given.items() if v is not None}


def lbfnn(*arguments, **settings):
    """Run a command to its end."""
    command = [*LBFNN, *map(str, arguments)]
    return subprocess.run(command, env=environment(**settings), capture_output=True, text=True)


class Process:
    """A command that keeps running. Keyword arguments are settings."""

    def __init__(self, *arguments, data_dir, program=LBFNN, **settings):
        self.data_dir = Path(data_dir)
        self.settings = {"data_dir": data_dir, **settings}
        self.command = [*program, *map(str, arguments)]
        self.log_file = self.data_dir.parent / f"{arguments[0]}-{uuid4().hex[:8]}.log"
        self.process = None

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()

    def launch(self):
        with self.log_file.open("a") as log:
            self.process = psutil.Popen(
                self.command,
                env=environment(**self.settings),
                cwd=self.data_dir.parent,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        return self

    def start(self):
        return self.launch()

    def stop(self):
        """SIGTERM, and then the exit status."""
        if self.process.poll() is None:
            self.process.terminate()
        try:
            return self.process.wait(60)
        finally:
            self.kill()

    def kill(self):
        if self.process.poll() is None:
            self.process.kill()
        self.process.wait()

    def log(self):
        return self.log_file.read_text()

    def events(self, message):
        """The log's records with this message."""
        lines = [line for line in self.log().splitlines() if line[:1] + line[-1:] == "{}"]
        return [record for record in map(json.loads, lines) if record.get("message") == message]

    def descendants(self, word):
        """The living processes below this one that have `word` among their arguments."""
        found = []
        for child in self.process.children(recursive=True):
            with suppress(psutil.Error):
                found += [child] if word in child.cmdline() else []
        return found

    def trainers(self):
        return self.descendants("lbfnn.worker.trainer_tasks")


class Server(Process):
    """`lbfnn serve` on a free port. `http` is a client that carries `key`, the bootstrap key."""

    def __init__(self, *arguments, **settings):
        settings = {"port": free_port(), **settings}
        super().__init__("serve", *arguments, **settings)
        self.url = f"http://127.0.0.1:{settings['port']}"
        self.key = settings.get("bootstrap_key")
        headers = {"Authorization": f"Bearer {self.key}"} if self.key else {}
        self.http = httpx.Client(base_url=self.url, headers=headers, timeout=400, trust_env=False)

    def start(self):
        self.launch()
        try:
            until(self.is_ready, 400, "the server")
        except BaseException:
            self.kill()
            raise
        return self

    def restart(self):
        self.stop()
        return self.start()

    def is_ready(self):
        assert self.process.poll() is None, self.log()
        with suppress(httpx.TransportError):
            return self.http.get("/readyz").status_code == 200

    def accepts(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.settings["port"])) == 0

    def call(self, method, path, status=200, **request):
        """The JSON of an answer that must have this status."""
        response = self.http.request(method, path, **request)
        assert response.status_code == status, response.text
        return response.json() if response.content else None

    def upload(self, content, **params):
        return self.call("POST", "/v1/datasets", 201, content=content, params=params)

    def submit(self, dataset, **job):
        """Start a job, by default a quick one. `dataset` is the answer of `upload`."""
        job = {"dataset": dataset["id"], **({} if "variant" in job else QUICK), **job}
        return self.call("POST", "/v1/jobs", 202, json=job)

    def wait(self, job):
        return self.call("GET", f"/v1/jobs/{job['id']}", params={"wait": 300})

    def train(self, content, name=None, **job):
        """Upload, train and wait. Returns the model's ref."""
        dataset = self.upload(content, name=name or f"test-{uuid4().hex[:8]}")
        ended = self.wait(self.submit(dataset, **job))
        assert ended["status"] == "succeeded", (ended, self.log()[-3000:])
        return ended["model"]

    def predict(self, ref, *rows, **options):
        return self.call("POST", f"/v1/models/{ref}/predict", json={"rows": rows, **options})
