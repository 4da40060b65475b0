# SPDX-License-Identifier: GPL-2.0
"""A booted target that runs shell scripts.

serve.c says "ready" on a port of its own, and then answers requests, for a
script to be run or for the kernel's log to be handed over:

    SCRIPT_SIZE STDIN_SIZE <newline> script stdin
    log <newline>
    done STATUS STDOUT_SIZE STDERR_SIZE <newline> stdout stderr

Nothing but that reply counts as success. A guest that does not give it in
time, or whose kernel complains, is stopped and never used again.
"""

import re
import shlex
import socket
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NoReturn

from . import klog, qemu
from .build import Built
from .host import LabError
from .port import Port

BOOT_SECONDS = 180
LOG_SECONDS = 60
TASKS_SECONDS = 10
TAIL_LINES = 100
UART_BYTES_PER_SECOND = 10000   # on a busy host


class GuestError(LabError):
    """The guest hung, died or complained, and is gone."""

    console = ""


class ScriptError(LabError):
    """A script exited with a status other than 0. The guest lives on."""


@dataclass(frozen=True)
class Result:
    status: int
    stdout: bytes
    stderr: str

    @property
    def text(self) -> str:
        return self.stdout.decode(errors="replace")


def tail(text: str) -> str:
    return "\n".join(text.splitlines()[-TAIL_LINES:])


class Guest:
    def __init__(self, built: Built, options: qemu.Options = qemu.Options()) -> None:
        self.target = built.target
        self.kernel = built.kernel
        self.build = built.build
        self.closed = False
        self._scratch = tempfile.TemporaryDirectory(prefix="stacktap-")
        self._console = Path(self._scratch.name, "console")
        self._start_qemu(built, options)
        with self._awaiting("the boot", BOOT_SECONDS):
            self._expect(rb"ready\n")
        self.check_kernel()

    def run(self, script: str, timeout: float = 60, check: bool = True,
            stdin: bytes = b"") -> Result:
        """Run a script in /root. Its status is that of its last command."""
        code = script.encode()
        result = self._ask(b"%d %d\n" % (len(code), len(stdin)) + code + stdin,
                           f"this script:\n{script}\n", timeout)
        if check and result.status:
            raise ScriptError(f"{self.target.name}: exit status {result.status} from:\n{script}\n"
                              f"--- stdout\n{tail(result.text)}\n"
                              f"--- stderr\n{tail(result.stderr)}")
        return result

    def read(self, path: str) -> bytes:
        return self.run(f"cat {shlex.quote(path)}").stdout

    def put(self, path: str, data: bytes) -> None:
        self.run(f"cat >{shlex.quote(path)}", stdin=data)

    def config(self, option: str) -> str | None:
        return self.kernel.config.get(option)

    def dmesg(self) -> str:
        """Return the kernel's log since the last check_kernel()."""
        return self.run("dmesg").text

    def check_kernel(self) -> None:
        """Fail if the kernel has complained, and otherwise empty its log."""
        log = self._ask(b"log\n", "a look at its log", LOG_SECONDS).text
        # The console keeps what a script cleared from the log or pushed out of it.
        if found := klog.complaints(log) or klog.complaints(self._console_text()):
            self._fail(f"the kernel complained: {found[0]}")

    def reset_after(self, words: str) -> None:
        """Once the console shows these words, reset the board as a watchdog would."""
        deadline = time.monotonic() + BOOT_SECONDS
        while words not in self._console_text():
            if time.monotonic() > deadline:
                self._fail(f"the console never said {words!r}")
            time.sleep(0.05)
        with socket.socket(socket.AF_UNIX) as monitor, self._awaiting("a reset", BOOT_SECONDS):
            monitor.connect(f"{self._scratch.name}/monitor")
            monitor.sendall(b"system_reset\n")
            self._expect(rb"ready\n")

    def close(self) -> None:
        self.closed = True
        self._qemu.kill()
        self._qemu.wait()
        self._port.close()
        self._scratch.cleanup()

    def _start_qemu(self, built: Built, options: qemu.Options) -> None:
        ours, theirs = socket.socketpair()
        self._port = Port(ours)
        with theirs, self._console.open("wb") as console:
            command = qemu.scripted(built, options, Path(self._scratch.name), theirs.fileno())
            self._qemu = subprocess.Popen(command, pass_fds=[theirs.fileno()],
                                          stdin=subprocess.DEVNULL, stdout=console, stderr=console)

    def _transfer_seconds(self, size: int) -> float:
        return 0 if self.target.virtio else size / UART_BYTES_PER_SECOND

    def _ask(self, request: bytes, what: str, timeout: float) -> Result:
        with self._awaiting(what, timeout + self._transfer_seconds(len(request))):
            self._port.write(request)
            status, out_size, err_size = map(int, self._expect(rb"done (\d+) (\d+) (\d+)\n"))
            self._port.allow(timeout + self._transfer_seconds(out_size + err_size))
            return Result(status, self._port.read(out_size),
                          self._port.read(err_size).decode(errors="replace"))

    @contextmanager
    def _awaiting(self, what: str, timeout: float) -> Iterator[None]:
        if self.closed:
            raise GuestError(f"{self.target.name}: the guest is gone")
        self._port.allow(timeout)
        try:
            yield
        except TimeoutError:
            self._ask_for_tasks()
            self._fail(f"the guest hung: no word for {timeout:g} s during {what}")
        except ConnectionError:
            self._fail(f"the guest died without a word of success during {what}")

    def _ask_for_tasks(self) -> None:
        """Any byte has serve.c show, on the console, the tasks that run or are blocked."""
        self._port.allow(TASKS_SECONDS)
        with suppress(OSError):
            self._port.write(b"?")
        deadline = time.monotonic() + TASKS_SECONDS
        while "end of tasks" not in self._console_text() and time.monotonic() < deadline:
            time.sleep(0.05)

    def _expect(self, pattern: bytes) -> tuple[bytes, ...]:
        line = self._port.read_line()
        match = re.fullmatch(pattern, line)
        if not match:
            self._fail(f"the guest said {line[:80]!r} in place of a word of success")
        return match.groups()

    def _console_text(self) -> str:
        return self._console.read_text(errors="replace")

    def _fail(self, reason: str) -> NoReturn:
        console = self._console_text()
        self.close()
        error = GuestError(f"{self.target.name}: {reason}\n--- console\n{tail(console)}")
        error.console = console
        raise error from None
