# SPDX-License-Identifier: GPL-2.0
"""Builds this folder's programs, each when it is first wanted."""

import functools
import subprocess
from pathlib import Path

import pytest

from lab import build, cache


@pytest.fixture(scope="session")
def make():
    @functools.cache
    def program(name, sanitize="address,undefined"):
        directory = build.directory(f"host-{sanitize.replace(',', '-')}")
        with cache.locked(directory):
            subprocess.run(["make", "-sC", Path(__file__).parent, f"O={directory}",
                            f"SANITIZE={sanitize}", directory / name], check=True)
        return directory / name

    return program
