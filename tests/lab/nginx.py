"""A real nginx, with its own folder, that answers on a Unix socket there."""

import os
import signal
import subprocess
from contextlib import suppress

import httpx

from tests.lab.programs import require
from tests.lab.sshd import wait_until


class Nginx:
    def __init__(self, folder):
        self.folder = folder
        self.config = folder / "nginx.conf"
        self.command = f"{require('nginx')} -p {folder} -e error.log -c nginx.conf"
        self.curl = f"{require('curl')} -fsS --unix-socket {folder}/socket http://lab/"
        temporary = "".join(f"{kind}_temp_path tmp; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        self.config.write_text(
            ("user root;\n" if os.geteuid() == 0 else "")
            + f"pid nginx.pid;\nevents {{}}\nhttp {{\n  access_log off; {temporary}\n"
            + f"  server {{\n    listen unix:{folder}/socket;\n    return 200 one;\n  }}\n}}\n"
        )

    @property
    def pid(self):
        return int((self.folder / "nginx.pid").read_text())

    def get(self):
        with httpx.Client(transport=httpx.HTTPTransport(uds=str(self.folder / "socket"), verify=False)) as client:
            return client.get("http://lab/", timeout=60).text

    def __enter__(self):
        subprocess.run(self.command.split(), check=True)
        wait_until(lambda: (self.folder / "nginx.pid").exists() and (self.folder / "nginx.pid").read_text())
        return self

    def __exit__(self, *_):
        with suppress(OSError, ValueError):
            os.kill(self.pid, signal.SIGTERM)
