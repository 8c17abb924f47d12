"""A stand-in for `docker` on this machine, for quick tests. The real runtimes are tested in tests/lab/hosts/.

    docker = StandInDocker(tmp_path, monkeypatch, "api", "db")    # local/docker/api and local/docker/db now work

A command in one of its containers runs on this machine, with the container's name in $INSIDE.
"""

import os
import secrets

_PROGRAM = """#!/bin/sh
folder=${0%/*}
echo "$1" >> "$folder/calls"
[ "$1" != ps ] || exec cat "$folder/containers"
shift
while [ "${1#-}" != "$1" ]; do shift; done
INSIDE=$(sed -n "s/^$1 \\([^ ]*\\) Up.*/\\1/p" "$folder/containers")
[ "$INSIDE" ] || { echo "Error: No such container: $1" >&2; exit 1; }
shift
export INSIDE
"$@"
exit 0  # as kubectl may, whatever became of the command
"""


class StandInDocker:
    def __init__(self, folder, monkeypatch, *names):
        self._folder = folder / "runtime"
        self._folder.mkdir()
        (self._folder / "calls").touch()
        (self._folder / "docker").write_text(_PROGRAM)
        (self._folder / "docker").chmod(0o755)
        monkeypatch.setenv("PATH", f"{self._folder}:{os.environ['PATH']}")
        self.replace(*names)

    def replace(self, *names):
        """These run from now on, each with a new ID."""
        self.ids = {name: secrets.token_hex(32) for name in names}
        lines = (f"{self.ids[name]} {name} Up 3 hours\n" for name in names)
        (self._folder / "containers").write_text("".join(lines) + f"{'0' * 64} old Exited (1) 2 days ago\n")

    @property
    def calls(self):
        """The verbs so far."""
        return (self._folder / "calls").read_text().split()
