# SPDX-License-Identifier: GPL-2.0
"""The linter of the module's layers can say no."""

import subprocess

import pytest

from lab import layers
from lab.host import LabError


def write(tree, name, text):
    (tree / name).parent.mkdir(parents=True, exist_ok=True)
    (tree / name).write_text(text)


@pytest.mark.parametrize("user, used, allowed", [
    ("module/core/a", "module/lib/b", True),
    ("module/source/a/one", "module/source/a/two", True),
    ("arch/arm/user/a", "arch/arm/insn/b", True),
    ("module/lib/a", "module/core/b", False),
    ("module/user/a", "module/ksym/b", False),
    ("module/mode/a", "module/format/b", False),
    ("module/source/a", "module/source/b", False),
    ("arch/arm/user/a", "arch/arm/kernel/b", False),
    ("module/unwind/a", "arch/csky/b", False),
])
def test_a_call_goes_only_to_a_lower_layer(tmp_path, user, used, allowed):
    for name, text in ((user, "void f(void); void g(void) { f(); }"), (used, "void f(void) {}")):
        write(tmp_path, f"{name}.c", text)
        subprocess.run(["gcc", "-c", "-o", f"{name}.o", f"{name}.c"], cwd=tmp_path, check=True)
    if allowed:
        layers.check(tmp_path)
    else:
        with pytest.raises(LabError, match=f"{user}.o uses f of {used}.o"):
            layers.check(tmp_path)


def test_a_header_of_a_higher_layer_is_found_by_any_path(tmp_path):
    write(tmp_path, "module/core/b.h", '#include "lib/a.h"\n')
    write(tmp_path, "module/lib/a.h", '#include "core/b.h"\n#include "../core/b.h"\n')
    assert list(layers.wrong_includes(tmp_path)) == ["module/lib/a.h includes module/core/b.h"] * 2
