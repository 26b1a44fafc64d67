"""A preview of the built site, for this machine only."""

from functools import partial
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from dqreport.errors import DqError, UsageError
from dqreport.project.settings import Project
from dqreport.site.output import site_dir


class _Handler(SimpleHTTPRequestHandler):
    def send_head(self) -> Any:
        # Another site can point its own name at this machine, and would then be allowed to read the report.
        if self.headers.get("Host", "localhost").partition(":")[0] not in ("localhost", "127.0.0.1"):
            return self.send_error(HTTPStatus.FORBIDDEN, "Open this preview as localhost or 127.0.0.1")
        return super().send_head()

    def end_headers(self) -> None:
        self.send_header("Cache-Control", "no-store")
        super().end_headers()

    def log_message(self, format: str, *args: Any) -> None:
        pass


def preview(project: Project, port: int) -> ThreadingHTTPServer:
    if not (site_dir(project) / "index.html").exists():
        raise UsageError("There is no site yet. Make it with `dqreport build`.")
    try:
        return ThreadingHTTPServer(("127.0.0.1", port), partial(_Handler, directory=str(site_dir(project))))
    except OSError as error:
        raise DqError(f"Port {port} cannot be used: {error.strerror}. Pick another with --port.") from None
