"""A real nginx, with its own folder, that answers on a Unix socket there."""

import os
import signal
import subprocess
from contextlib import suppress

import httpx

from tests.lab.programs import require
from tests.lab.sshd import wait_until


def make_certificate(folder):
    """A new site.crt for the name `lab`, and its site.key."""
    folder.mkdir(exist_ok=True)
    request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=lab"
    outputs = ["-keyout", "site.key", "-out", "site.crt"]
    subprocess.run([require("openssl"), *request.split(), *outputs], cwd=folder, check=True, capture_output=True)
    return folder / "site.crt", folder / "site.key"


class Nginx:
    def __init__(self, folder, tls=False):
        """With `tls`, it serves site.crt and site.key from its folder."""
        self.folder = folder
        self.config = folder / "nginx.conf"
        self.command = f"{require('nginx')} -p {folder} -e error.log -c nginx.conf"
        self.curl = f"{require('curl')} -fsS --unix-socket {folder}/socket http://lab/"
        temporary = "".join(f"{kind}_temp_path tmp; " for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        self.config.write_text(
            ("user root;\n" if os.geteuid() == 0 else "")
            + f"pid nginx.pid;\nevents {{}}\nhttp {{\n  access_log off; {temporary}\n"
            + ("  ssl_certificate site.crt; ssl_certificate_key site.key;\n" if tls else "")
            + f"  server {{\n    listen unix:{folder}/socket{' ssl' * tls};\n    return 200 one;\n  }}\n}}\n"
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
