# SPDX-License-Identifier: GPL-2.0
"""C-SKY's register table, against what its compiler makes of the kernel's headers."""

import subprocess
from pathlib import Path

import pytest

from lab.sources import LINUX_6_1


@pytest.mark.needs(arch="csky")
def test_registers_have_the_numbers_of_the_kernels_header(make, target, tmp_path):
    tools, marked = target.toolchain.prepare().prefix, tmp_path / "marked"
    subprocess.run([f"{tools}gcc", "-c", f"-I{LINUX_6_1.prepare().tree}/arch/csky/include/uapi",
                    "-o", marked, Path(__file__).with_name("csky_marked_regs.c")], check=True)
    subprocess.run([f"{tools}objcopy", "-Obinary", "--only-section=.data", marked], check=True)
    saved = marked.read_bytes()
    output = subprocess.check_output([make("csky_regs")], input=saved)
    plain, with_hilo = (list(map(int, line.split())) for line in output.splitlines())
    assert with_hilo == [100 + number for number in range(len(saved) // 4)]
    assert plain == with_hilo[:-3] + [0, 0, 0]
