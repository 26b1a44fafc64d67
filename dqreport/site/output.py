"""The output folder. A site is built beside it and swapped in, and files that others put there are carried over."""

import os
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from dqreport.errors import DqError
from dqreport.project.settings import Project

MANIFEST = ".dqreport-files"


def site_dir(project: Project) -> Path:
    return project.root / "_site"


def put(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def copy_files(files: Mapping[str, Path], target: Path) -> None:
    for name, path in files.items():
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, target / name)


@contextmanager
def replacing(project: Project) -> Iterator[Path]:
    """An empty folder that becomes the site if the block succeeds. Use it under the lock."""
    site = site_dir(project).resolve()
    # A rename stays on one disk, and _site may be a link to another.
    beside = project.work_dir if site.parent == project.root else site.parent
    new, old = beside / f".{site.name}.new", beside / f".{site.name}.old"
    _settle(site, new, old)
    new.mkdir(parents=True)
    try:
        yield new
        written = sorted(_files(new))
        put(new / MANIFEST, "".join(f"{name}\n" for name in written))
        if site.exists():
            _carry_over(site, new)
            site.rename(old)
        new.rename(site)
    finally:
        _settle(site, new, old)


def _settle(site: Path, new: Path, old: Path) -> None:
    """Clear up after a swap, which may have been cut short between its two renames."""
    if old.exists() and not site.exists():
        old.rename(site)
    for folder in (new, old):
        shutil.rmtree(folder, ignore_errors=True)


def _carry_over(site: Path, new: Path) -> None:
    manifest = site / MANIFEST
    ours = {MANIFEST, *(manifest.read_text(encoding="utf-8").split("\n") if manifest.exists() else ())}
    for name in sorted(set(_files(site)) - ours):
        source, copy = site / name, new / name
        if source.is_dir() and not source.is_symlink():
            copy.mkdir(parents=True, exist_ok=True)
        elif copy.exists():
            raise DqError(f"_site/{name} was not written by dqreport, and the site needs its place. Move it away.")
        else:
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy2(source, copy, follow_symlinks=False)


def _files(root: Path) -> Iterator[str]:
    """Files, links and empty folders."""
    for folder, subfolders, files in os.walk(root):
        inner = Path(folder).relative_to(root)
        links = [name for name in subfolders if Path(folder, name).is_symlink()]
        yield from ((inner / name).as_posix() for name in (*files, *links))
        if inner.parts and not subfolders and not files:
            yield inner.as_posix()
