"""The build's handle on the warm server. It imports nothing heavy, so that the server gets a head start."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from dqreport.errors import DqError

CONNECTION_FILE = "kernel.json"


class Launcher:
    """Starts, watches and ends kernels, for any number of threads. Leaving it ends them all."""

    def __init__(self, root: Path) -> None:
        self.scratch = Path(tempfile.mkdtemp(prefix="dqreport-"))
        self.closed = False
        self._turn = threading.Lock()
        self._asked = False
        # In a session of its own it outlives a signal to the build's group, and can clear up.
        self._server = subprocess.Popen(
            [sys.executable, "-P", "-m", "dqreport.runner.server", str(self.scratch)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=root,
            env=os.environ | {"MPLBACKEND": "module://matplotlib_inline.backend_inline"},
            start_new_session=True,
            text=True,
        )

    def ask(self, action: Literal["load", "start", "poll", "finish"], argument: object) -> Any:
        assert self._server.stdin and self._server.stdout
        with self._turn, suppress(OSError, ValueError):
            self._asked = True
            print(json.dumps([action, argument]), file=self._server.stdin, flush=True)
            return json.loads(self._server.stdout.readline())
        raise DqError("The process that starts kernels has ended. The machine may be out of memory.")

    def close(self) -> None:
        assert self._server.stdin and self._server.stdout
        self.closed = True
        with self._turn, suppress(OSError):
            if not self._asked:
                self._server.kill()
            self._server.stdin.close()
        self._server.wait()
        self._server.stdout.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()
