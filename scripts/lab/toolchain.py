# SPDX-License-Identifier: GPL-2.0
"""What the lab needs of a cross compiler, wherever it comes from."""

from dataclasses import dataclass
from typing import Protocol

from . import host


@dataclass(frozen=True)
class Toolchain:
    prefix: str         # Kbuild's CROSS_COMPILE
    clang: bool = False

    def prepare(self) -> "Toolchain":
        """An installed toolchain is its own source."""
        return self

    @property
    def compiler(self) -> str:
        return "clang" if self.clang else f"{self.prefix}gcc"

    @property
    def make_flags(self) -> tuple[str, ...]:
        """Debian's headers would ask for the very version of GCC that built them."""
        return (f"CROSS_COMPILE={self.prefix}", f"CC={self.compiler}")

    def identity(self) -> tuple[str, ...]:
        """Tell this toolchain from any other, for a cache key."""
        tools = (self.compiler, f"{self.prefix}ld")
        return (self.prefix, *(host.run(tool, "--version").splitlines()[0] for tool in tools))


@dataclass(frozen=True)
class Llvm(Toolchain):
    """Clang with LLVM's linker and tools, which link-time optimization needs."""

    version: int = 19

    @property
    def make_flags(self) -> tuple[str, ...]:
        return (f"LLVM=-{self.version}",)

    def identity(self) -> tuple[str, ...]:
        return (host.run(f"clang-{self.version}", "--version").splitlines()[0],)


class ToolchainSource(Protocol):
    def prepare(self) -> Toolchain:
        """Build the toolchain, unless the host or the cache has it."""
