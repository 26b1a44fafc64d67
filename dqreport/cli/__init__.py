"""The commands. Each module here adds its own to `main`, and imports what is heavy only when one runs."""

import pkgutil
from importlib import import_module

from dqreport.cli.group import main

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

__all__ = ["main"]
