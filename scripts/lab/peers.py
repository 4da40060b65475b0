# SPDX-License-Identifier: GPL-2.0
"""Debian's builds of other tracers and programs, for a target's architecture."""

import re
from collections.abc import Sequence
from pathlib import Path

from . import cache, debian, host

DISK_SIZE = "2G"


def tree(architecture: str, *packages: str) -> Path:
    """Return a tree that holds these packages and their libraries."""
    def fill(directory: Path) -> None:
        with debian.archive(debian.BOOKWORM, architecture) as index:
            plan = index.apt("apt-get", "--simulate", "--no-install-recommends", "install",
                             *packages)
            index.unpack(directory, *packages, *re.findall(r"^Inst (z?lib\S+)", plan, re.MULTILINE))

    return cache.entry(f"{packages[0]}-{architecture}", (debian.BOOKWORM, architecture, packages),
                       fill)


def debug_data(architecture: str, packages: Sequence[str], programs: Path) -> Path:
    """Return the debug files of these packages. They are fetched anew with the programs' tree."""
    def fill(directory: Path) -> None:
        with debian.archive(debian.BOOKWORM, architecture) as index:
            index.unpack(directory, *packages)
        for other in list(directory.glob("usr/*/*")):
            if other != directory / "usr/lib/debug":
                host.run("rm", "-r", other)

    return cache.entry(f"census-debug-{architecture}", (programs.name, list(packages)), fill)


def disk(architecture: str, *packages: str) -> Path:
    """Return that tree as an ext4 image."""
    files = tree(architecture, *packages)

    def fill(directory: Path) -> None:
        host.run("/sbin/mkfs.ext4", "-q", "-b", "4096", "-d", files,
                 "-E", "lazy_itable_init=0,lazy_journal_init=0", directory / "disk.img", DISK_SIZE)

    return cache.entry(f"peers-disk-{architecture}", (files.name, DISK_SIZE), fill) / "disk.img"
