# SPDX-License-Identifier: GPL-2.0
"""What the census needs to know of an ELF file's layout."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Span:
    address: int
    offset: int
    size: int

    def holds(self, address: int) -> bool:
        return 0 <= address - self.address < self.size


class Elf:
    def __init__(self, path: Path) -> None:
        # The lab's other commands must work before this package is installed.
        from elftools.elf.elffile import ELFFile

        self.path = path
        with path.open("rb") as file:
            elf = ELFFile(file)
            self.machine = str(elf["e_machine"])
            self.entry = int(elf["e_entry"])
            self.word = int(elf.elfclass) // 8
            self.little_endian = bool(elf.little_endian)
            self.sections = {str(each.name): Span(each["sh_addr"], each["sh_offset"],
                                                  each["sh_size"])
                             for each in elf.iter_sections()}
            self.segments = [Span(each["p_vaddr"], each["p_offset"], each["p_filesz"])
                             for each in elf.iter_segments("PT_LOAD")]
            self.build_id = next((str(note["n_desc"]) for each in elf.iter_sections("SHT_NOTE")
                                  for note in each.iter_notes()
                                  if note["n_type"] == "NT_GNU_BUILD_ID"
                                  and note["n_name"] == "GNU"), None)

    def address(self, offset: int) -> int | None:
        """Return the address that the linker gave to an offset in the file."""
        return next((each.address + offset - each.offset for each in self.segments
                     if 0 <= offset - each.offset < each.size), None)

    def section(self, name: str) -> bytes:
        span = self.sections[name]
        with self.path.open("rb") as file:
            file.seek(span.offset)
            return file.read(span.size)


def debug_path(root: Path, program: Path) -> Path | None:
    """Return where a tree would hold a program's debug data."""
    build_id = Elf(program).build_id
    if not build_id:
        return None
    return root / f"usr/lib/debug/.build-id/{build_id[:2]}/{build_id[2:]}.debug"
