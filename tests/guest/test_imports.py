# SPDX-License-Identifier: GPL-2.0
"""The module must load into kernels that Debian has not patched."""

import subprocess

import pytest

from lab import exports

# The module loader itself supplies these.
FROM_THE_LOADER = {".TOC.", "_GLOBAL_OFFSET_TABLE_"}


def imports(module):
    table = subprocess.run(["readelf", "--syms", "--wide", module], check=True, text=True,
                           stdout=subprocess.PIPE).stdout
    return {row[-1] if row[-1] in FROM_THE_LOADER else row[-1].lstrip(".")
            for row in map(str.split, table.splitlines()) if row[-2:-1] == ["UND"]}


def test_the_module_imports_only_what_upstream_exports(built):
    wanted = imports(built.module)
    assert "sprint_symbol" in wanted
    assert wanted - FROM_THE_LOADER - exports.upstream(built.kernel) == set()


@pytest.mark.needs(arch="arm")
def test_no_sample_calls_arms_copy_which_may_take_the_mmap_lock(built):
    """The Raspberry Pi's kernel takes it for 672 bytes or more."""
    objects = [file for pattern in ("module/core/sampl*", "module/user/*", "arch/arm/*/*")
               for file in built.module.parent.glob(f"{pattern}.o")]
    assert len(objects) > 20 and "arm_copy_from_user" in imports(built.module)
    assert [file.name for file in objects if "arm_copy_from_user" in imports(file)] == []


def test_an_export_that_only_debian_has_is_noticed():
    assert "task_work_add" in exports.debian_additions("bookworm")
