"""One writer at a time in a project."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from filelock import FileLock, Timeout

from dqreport.project.settings import Project


@contextmanager
def locked(project: Project, waiting: Callable[[str], object] = lambda message: None) -> Iterator[None]:
    """Wait for the project's lock. It can be taken again by its holder, and the system frees it if that dies."""
    project.work_dir.mkdir(exist_ok=True)
    lock = FileLock(project.work_dir / "lock", is_singleton=True)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        waiting("Another dqreport command is at work in this project. Waiting for it to finish.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()
