# SPDX-License-Identifier: GPL-2.0
"""The checks that need a kernel's tools: checkpatch, sparse, W=1 and the layers."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from . import build, cache, debian, host, layers
from .targets import Target

CHECKPATCH_PACKAGE = "linux-source-6.12"
CHECKPATCH_FILES = ("checkpatch.pl", "const_structs.checkpatch", "spelling.txt")
C_DIRECTORIES = ("arch", "include", "module", "scripts", "tests")


def fetch_checkpatch() -> Path:
    def fill(tree: Path) -> None:
        with tempfile.TemporaryDirectory(dir=tree) as package:
            with debian.archive(debian.BOOKWORM, debian.host_architecture()) as index:
                index.unpack(Path(package), CHECKPATCH_PACKAGE)
            host.run("tar", "--extract", "--occurrence", "--strip-components=2",
                     f"--file={package}/usr/src/{CHECKPATCH_PACKAGE}.tar.xz",
                     *(f"{CHECKPATCH_PACKAGE}/scripts/{name}" for name in CHECKPATCH_FILES),
                     cwd=tree)

    tree = cache.entry("checkpatch", (CHECKPATCH_PACKAGE, CHECKPATCH_FILES), fill)
    return tree / "checkpatch.pl"


def checkpatch() -> None:
    """The options are in .checkpatch.conf. A file that has passed as it is, passes."""
    script = fetch_checkpatch()
    options = (host.CHECKOUT / ".checkpatch.conf").read_text()
    files = sorted(path.relative_to(host.CHECKOUT) for name in C_DIRECTORIES
                   for path in (host.CHECKOUT / name).rglob("*.[ch]")
                   if not path.match("*.mod.c") and not path.match("*.pb-c.?"))

    def findings(file: Path) -> str:
        inputs = (options, str(file), (host.CHECKOUT / file).read_bytes())
        stamp = script.with_name(f"passed-{cache.digest(inputs)}")
        try:
            if not stamp.exists():
                host.run(script, "--file", file, cwd=host.CHECKOUT)
        except host.LabError as error:
            return f"{error}\n"
        stamp.touch()
        return ""

    with host.step(f"checkpatch on {len(files)} files"), ThreadPoolExecutor(os.cpu_count()) as pool:
        if report := "".join(pool.map(findings, files)):
            raise host.LabError(report)


def sparse(target: Target) -> None:
    """What has passed is not compiled again. After a finding, all of it is."""
    kernel = target.kernel.prepare()
    tree = build.directory(f"{target.name}-lint")
    passed = tree / "passed"
    with host.step(f"sparse and W=1 for {target.name}"), cache.locked(tree):
        if not passed.exists():
            shutil.rmtree(tree, ignore_errors=True)
        passed.unlink(missing_ok=True)
        build.mirror(tree)
        output = build.kbuild(target, kernel, tree, "W=1", "C=1")
        # An error, even in a kernel header, makes sparse drop the warnings after it.
        if str(tree) in output or "error:" in output:
            raise host.LabError(output.replace(f"{tree}/", ""))
        layers.check(tree)
        passed.touch()
