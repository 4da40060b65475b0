# SPDX-License-Identifier: GPL-2.0
"""What only 32-bit ARM can get wrong."""

import subprocess

import pytest

from lab.host import CHECKOUT

pytestmark = pytest.mark.needs(arch="arm")

CROSS = "arm-linux-gnueabihf-"
WALKER = ["arch/arm/insn/a32.c", "arch/arm/insn/t32.c",
          *(f"arch/arm/kernel/{name}.c" for name in ("walk", "step", "scan", "code", "ehabi"))]
INCLUDES = [f"-I{path}" for path in ("tests/host/include", "include", "scripts/include", ".")]


@pytest.mark.slow
@pytest.mark.parametrize("mode", ["-marm", "-mthumb -DCONFIG_THUMB2_KERNEL"], ids=["arm", "thumb"])
def test_return_address_in_place_of_the_fetched_pc_breaks_the_walk(tap, tmp_path, mode):
    """The first walk is from capture.h, so it fails too if that makes the mistake."""
    subprocess.run([f"{CROSS}gcc", "-O2", *mode.split(), "-funwind-tables", "-static",
                    "-s", *INCLUDES, "-o", tmp_path / "capture", "tests/guest/arm_capture.c",
                    *WALKER], cwd=CHECKOUT, check=True)
    tap.guest.put("/tmp/capture", (tmp_path / "capture").read_bytes())
    lines = tap.run("chmod +x /tmp/capture; /tmp/capture").text.splitlines()
    truth, fetched, mistaken = map(str.split, lines)

    assert len(truth) == 3
    assert fetched == truth
    assert mistaken not in (truth, truth[1:])
