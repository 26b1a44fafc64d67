"""The inside of a kernel: an ordinary ipykernel whose errors reach the journal, and the page without row values."""

import os
import sys
import tempfile
import traceback
import warnings
from contextlib import suppress
from pathlib import Path
from typing import Any

from ipykernel.ipkernel import IPythonKernel
from ipykernel.kernelapp import IPKernelApp
from ipykernel.zmqshell import ZMQInteractiveShell
from traitlets import Type
from traitlets.config import Config

from dqreport.errors import Stopped
from dqreport.history.journal import VARIABLE, Entry, Journal
from dqreport.project.load import load_project
from dqreport.records.faults import Fault, fault_from, without_values
from dqreport.records.secrets import scrub
from dqreport.records.wording import shorten
from dqreport.runner.launcher import CONNECTION_FILE


class Shell(ZMQInteractiveShell):
    journal: Journal
    shows_values = False

    def showtraceback(self, exc_tuple: Any = None, *args: Any, **kwargs: Any) -> None:
        error = (exc_tuple or sys.exc_info())[1] or RuntimeError()
        if isinstance(error, SystemExit):
            fault = Fault("", "The notebook exited before its end.", fault_from(error).traceback)
        else:
            fault = Fault("", scrub(str(error))) if isinstance(error, Stopped) else fault_from(error)
        lines = [*fault.traceback, str(fault)]
        if self.shows_values and isinstance(error, Exception):
            whole = "".join(traceback.format_exception_only(error)) + (getattr(error, "detail", None) or "")
            lines[-1] = shorten(scrub(whole), 10_000)
        self._showtraceback(type(error), fault.message, lines)
        self.journal.write(Entry(fault=fault))

    def showsyntaxerror(self, *args: Any, **kwargs: Any) -> None:
        self.showtraceback()

    def ask_exit(self) -> None:
        """`exit()` would otherwise let some later cells run, and not others."""
        raise SystemExit


class Kernel(IPythonKernel):
    shell_class = Type(Shell)


def main(folder: Path) -> None:
    Shell.journal = Journal(folder)
    try:
        app = _prepare(folder)
    except Exception as error:
        Shell.journal.write(Entry(fault=fault_from(error, "all")))
        raise
    app.start()


def _prepare(folder: Path) -> IPKernelApp:
    order = Shell.journal.order()
    dataset = load_project(order.root).settings.datasets[order.dataset]
    Shell.shows_values = dataset.show_rows and not dataset.mask
    # A kernel is killed, not shut down, so its temporary files go where the build removes them.
    tempfile.tempdir = str(folder)
    os.environ.update({VARIABLE: str(folder), "TMPDIR": str(folder)})
    # When memory runs out, Linux is to end this notebook rather than the build.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("500")
    warnings.formatwarning = _warning  # type: ignore[assignment]
    warnings.filterwarnings("ignore", "To exit: use")
    # These speak to whoever keeps the code, who sees them in Jupyter, and not to a report's readers.
    warnings.simplefilter("ignore", FutureWarning)

    config = Config({"HistoryManager": {"enabled": False}})
    parent = os.getppid() if os.name == "posix" else 0
    app = IPKernelApp.instance(config=config, kernel_class=Kernel, parent_handle=parent)
    app.initialize(["-f", str(folder / CONNECTION_FILE), f"--ipython-dir={folder}"])
    # As in Jupyter, a notebook can import the modules beside it.
    sys.path += [str((order.root / str(dataset.notebook)).parent), str(order.root)]
    return app


def _warning(message: Warning | str, category: type[Warning], *place: object) -> str:
    return f"{category.__name__}: {message if Shell.shows_values else without_values(str(message))}\n"


if __name__ == "__main__":
    main(Path(sys.argv[1]))
