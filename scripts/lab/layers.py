# SPDX-License-Identifier: GPL-2.0
"""The order of the module's folders. Each uses only itself and those before it."""

import re
from collections.abc import Iterator
from pathlib import Path

from . import host

# The parts of one layer do not know one another either.
LAYERS = (
    ("include",),
    ("module/lib",),
    ("module/unwind",),
    ("arch/arm/insn",),
    ("arch",),
    ("module/user", "module/ksym"),
    ("module/core",),
    ("module/source", "module/mode", "module/format"),
    ("module/debugfs",),
    ("module",),
)

# Each file or folder in these stands alone, but for the headers at their top.
SPLIT = ("module/source", "module/mode", "module/format", "arch/arm")

INCLUDE = re.compile(r'^#include ["<](.*)[">]', re.MULTILINE)


def place(file: Path) -> tuple[int, str]:
    """Return the layer and the folder of a path within the checkout."""
    _, layer, folder = max((len(folder), layer, folder) for layer, folders in enumerate(LAYERS)
                           for folder in folders if file.is_relative_to(folder))
    return layer, folder


def part(file: Path) -> str | None:
    for folder in SPLIT:
        if file.is_relative_to(folder) and (file.suffix != ".h" or file.parent != Path(folder)):
            return Path(file.relative_to(folder).parts[0]).stem
    return None


def may_use(user: Path, used: Path) -> bool:
    if place(user)[1] != place(used)[1]:
        return place(used)[0] < place(user)[0]
    return None in (part(user), part(used)) or part(user) == part(used)


def wrong_includes(top: Path) -> Iterator[str]:
    for path in sorted(path for name in ("arch", "include", "module")
                       for path in (top / name).rglob("*.[ch]")):
        for name in INCLUDE.findall(path.read_text()):
            headers = ((folder / name).resolve()
                       for folder in (path.parent, top / "include", top / "module"))
            header = next(filter(Path.is_file, headers), None)
            if header and not may_use(path.relative_to(top), header.relative_to(top)):
                yield f"{path.relative_to(top)} includes {header.relative_to(top)}"


def wrong_symbols(tree: Path) -> Iterator[str]:
    """Look at the objects of a build, since a declaration can be made without a header."""
    objects = [path.relative_to(tree) for name in ("arch", "module")
               for path in (tree / name).rglob("*.o") if path.with_suffix(".c").exists()]
    listing = host.run("nm", "--extern-only", "--print-file-name", *objects, cwd=tree)
    symbols = re.findall(r"^(.*):\w* +(\w) (.*)", listing, re.MULTILINE)
    owners = {name: Path(file) for file, kind, name in symbols if kind != "U"}
    for file, kind, name in symbols:
        if kind == "U" and name in owners and not may_use(Path(file), owners[name]):
            yield f"{file} uses {name} of {owners[name]}"


def check(tree: Path) -> None:
    """Check a built copy of the sources."""
    if faults := [*wrong_includes(tree), *wrong_symbols(tree)]:
        raise host.LabError("\n".join(["these break the order of the layers:", *faults]))
