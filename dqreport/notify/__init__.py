"""Tells each notifier, once, of what has changed."""

from dqreport.notify.digest import Digest
from dqreport.notify.step import send_notices

__all__ = ["Digest", "send_notices"]
