# SPDX-License-Identifier: GPL-2.0
"""Run the commands of the manual's pages: those after '#' in a guest, those after '$' here.

They run as printed, except that a sleep is cut short, and that the guest's port stands in
for ssh and scp.
"""

import os
import re
import shlex
import subprocess
from pathlib import Path

from lab import host

HOME = "/mnt/work"      # on the board


def sections(page):
    """Return the commands under each heading that has some, with their prompts."""
    found, heading, fenced = {}, None, False
    for line in (host.CHECKOUT / page).read_text().splitlines():
        if line.startswith("```"):
            assert line in ("```console", "```text", "```sh", "```"), f"{page}: no test runs {line}"
            fenced = not fenced and line
        elif fenced == "```console" and line.startswith(("# ", "$ ")):
            found.setdefault(heading, []).append(line)
        elif not fenced and line.startswith("#"):
            heading = line.lstrip("# ")
    return found


def shell(command, cwd, stdin=b"", **variables):
    """Return the output of a command, which 'make test' around it must not sway."""
    inherited = {name: value for name, value in os.environ.items()
                 if not name.startswith(("MAKE", "MFLAGS"))}
    done = subprocess.run(["sh", "-ec", command], cwd=cwd, input=stdin, capture_output=True,
                          env={**inherited, **{name: str(variables[name]) for name in variables}})
    assert done.returncode == 0, f"{command}\n{(done.stdout + done.stderr).decode()}"
    return done.stdout.decode()


class Desk:
    """A shell on the host, and one on the board whose terminal logs to console.log."""

    def __init__(self, guest, directory, **variables):
        self.guest = guest
        self.directory = directory
        self.variables = variables
        self.board_directory = HOME

    def follow(self, commands, sleep="sleep 1"):
        """Return each command's output. The given command stands in for each sleep."""
        commands = (re.sub(r"\bsleep \d+", sleep, command) for command in commands)
        return [(self.on_board if command[0] == "#" else self.on_host)(command[2:])
                for command in commands]

    def on_board(self, command):
        text = self.guest.run(f"set -e; cd {self.board_directory}\n{{ {command}\n}} 2>&1\n"
                              "printf '\\0%s' $PWD").text
        text, _, self.board_directory = text.rpartition("\0")
        with (self.directory / "console.log").open("a", newline="\r\n") as log:
            log.write(f"# {command}\n{text}")
        return text

    def on_host(self, command):
        stdin = b""
        if command.startswith("scp "):
            return self.copy(*shlex.split(command)[1:])
        if remote := re.fullmatch(r"ssh board '(.*)' \| (.*)", command):
            stdin, command = self.guest.run(f"cd {HOME}; {remote[1]}").stdout, remote[2]
        return shell(command, self.directory, stdin, **self.variables)

    def copy(self, *paths):
        *sources, destination = paths
        for source in sources:
            if destination == "board:":
                file, copy = self.directory / source, f"{HOME}/{Path(source).name}"
                self.guest.run(f"cat >{copy}; chmod {file.stat().st_mode & 0o777:o} {copy}",
                               stdin=file.read_bytes())
            else:
                _, name = source.split("board:")
                data = self.guest.read(f"{HOME}/{name}")
                (self.directory / destination / name).write_bytes(data)
        return ""
