# SPDX-License-Identifier: GPL-2.0
"""Build the programs that run on the host, outside the checkout."""

import os
from pathlib import Path

from . import build, cache, host

OPTIMIZED = "-O2 -g"
SANITIZED = "-O1 -g -Werror -fsanitize=address,undefined -fno-sanitize-recover=all"


def build_program(name: str, cflags: str) -> Path:
    directory = build.directory(f"{name}-{cache.digest(cflags)}")
    with cache.locked(directory):
        host.run("make", "--silent", f"--jobs={os.cpu_count()}", f"O={directory}",
                 f"CFLAGS={cflags}", "LDFLAGS=", cwd=host.CHECKOUT / "scripts" / name)
    return directory / f"stacktap-{name}"


def build_report(cflags: str = OPTIMIZED) -> Path:
    return build_program("report", cflags)
