# SPDX-License-Identifier: GPL-2.0
"""A kernel's instructions, as a witness of stacks that owes nothing to the walkers."""

import bisect
import functools
import lzma
import re
import tempfile
import zlib
from pathlib import Path
from typing import NamedTuple

from lab import host


class Branches(NamedTuple):
    """Regular expressions for the start of what objdump prints."""

    call: str
    jump: str
    indirect_jump: str
    end: str        # the next instruction does not follow


IF = "(eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le)?"

BRANCHES = {
    "arm": Branches(
        rf"blx?{IF}(\.w)?\t", rf"b{IF}(\.[nw])?\t|cbn?z\t",
        r"bx\w*\t(?!lr)|(mov|ldr)\S*\tpc, (?!lr|\[sp\])",
        r"b(\.[nw])?\t|bx\t|udf|(pop|ldm(ia|db)?)(\.w)?\t.*pc\}|(mov|ldr)(\.w)?\tpc"),
    "arm64": Branches(r"bl(r\w*)?\t", r"b(\.\w+)?\t|[ct]bn?z\t", r"br(a\w+)?\t", r"br?\t|e?ret"),
    "powerpc": Branches(r"b(\w*l|la)\b", r"b(?!l\b)", r"b\w*ctr\b", r"(b|blr|bctr|h?rfid?)\b"),
    "csky": Branches(r"(bsr|jsri?)\b", r"b(r|t|f|\w+z)\b", r"jmp", r"(br|jmp\w*|rt[se]|pop)\b"),
}

ELF_FLAGS = slice(36, 40)

TARGET = re.compile(r"[\s,]0x([0-9a-f]{8,})(\s+//.*)?$")


def decompress(zimage):
    """The decompressor's own strings may look like the start of its payload."""
    for magic in re.finditer(b"\xfd7zXZ\0|\x1f\x8b\x08", zimage):
        unpack = zlib.decompressobj(31) if len(magic[0]) == 3 else lzma.LZMADecompressor()
        try:
            return unpack.decompress(zimage[magic.start():])
        except (lzma.LZMAError, zlib.error):
            continue
    raise AssertionError("the kernel is compressed with neither xz nor gzip")


class Image:
    def __init__(self, guest):
        self.branches = BRANCHES[guest.target.arch]
        self.prefix = guest.target.toolchain.prepare().prefix
        self.scratch = tempfile.TemporaryDirectory(prefix="stacktap-")
        self.path = Path(self.scratch.name, "Image")
        symbols = map(str.split, guest.read("/proc/kallsyms").decode().splitlines())
        functions = [(int(address, 16) & ~1, name) for address, kind, name, *module in symbols
                     if kind in "tTwW" and not module]
        self.starts = sorted({start for start, _ in functions})
        # These call any probe, which may leave by a tail call, and stacks leave them out.
        self.iterators = {start for start, name in functions if "__traceiter_" in name}
        self.elf_flags = None
        self.base, *self.options = getattr(self, f"_lay_out_{guest.target.arch}")(guest)

    def _lay_out_arm(self, guest):
        self.path.write_bytes(decompress(guest.kernel.image.read_bytes()))
        thumb = ["-Mforce-thumb"] if guest.config("CONFIG_THUMB2_KERNEL") else []
        # The image starts 32 KB into a section, in the one before its text or in the same.
        section = 2 << 20 if guest.config("CONFIG_ARM_LPAE") else 1 << 20
        return (self.starts[0] - 0x8000) & -section | 0x8000, "-marm", *thumb

    def _lay_out_arm64(self, guest):
        self.path = guest.kernel.image
        return self.starts[0] & ~0x1fffff, "-maarch64"

    def _lay_out_powerpc(self, guest):
        host.run(f"{self.prefix}objcopy", "-Obinary", guest.kernel.image, self.path)
        return (self.starts[0] & ~0xffffff, "-mpowerpc:common64" if guest.target.bits == 64
                else "-mpowerpc", "-EL" if guest.config("CONFIG_CPU_LITTLE_ENDIAN") else "-EB")

    def _lay_out_csky(self, guest):
        self.path = guest.kernel.image
        with (guest.kernel.kdir / "vmlinux").open("rb") as vmlinux:
            self.elf_flags = vmlinux.read(ELF_FLAGS.stop)[ELF_FLAGS]
        return self.starts[0] & ~0xffffff,

    def _wrap(self, code):
        """objdump learns which C-SKY instructions there are only from an ELF header."""
        host.run(f"{self.prefix}objcopy", "-Ibinary", "-Oelf32-csky-little",
                 "--rename-section=.data=.text,code,alloc,load,contents", code)
        elf = bytearray(code.read_bytes())
        elf[ELF_FLAGS] = self.elf_flags
        code.write_bytes(elf)

    def function_at(self, address):
        return self.starts[bisect.bisect(self.starts, address) - 1]

    def end_of(self, function):
        return self.starts[bisect.bisect(self.starts, function)]

    def disassemble(self, start, end):
        """Return the text of each instruction by the address that follows it."""
        with self.path.open("rb") as image:
            image.seek(start - self.base)
            (part := Path(self.scratch.name, "part")).write_bytes(image.read(end - start))
        if self.elf_flags:
            self._wrap(part)
        listing = host.run(f"{self.prefix}objdump", "-Dz", "--no-show-raw-insn",
                           *([] if self.elf_flags else ["-bbinary"]),
                           *self.options, f"--adjust-vma={start:#x}", part)
        lines = re.findall(r"^([0-9a-f]{8,}):\t(.*)", listing, re.M)
        ends = [int(address, 16) for address, _ in lines[1:]] + [end]
        return {after: text.strip() for after, (_, text) in zip(ends, lines)}

    @functools.cache
    def instructions(self, function):
        return self.disassemble(function, self.end_of(function))

    @functools.cache
    def instruction_before(self, address):
        """C-SKY has constants amid its code, after which a listing may be out of step."""
        text = self.instructions(self.function_at(address - 1)).get(address, "")
        if self.branches is BRANCHES["csky"] and not re.match(self.branches.call, text):
            return self.disassemble(address - 4, address).get(address, "")
        return text

    def holds(self, address):
        return self.starts[0] <= address < self.starts[-1]

    def target_of(self, text):
        found = TARGET.search(text)
        address = int(found[1], 16) if found else 0
        return address if self.holds(address) else None

    def leads_to(self, start, goal):
        """Whether a call to one function can be in the other, with no frame between."""
        seen, todo = set(), [start]
        while todo:
            function = self.function_at(todo.pop())
            if function == goal or function in self.iterators:
                return True
            if function in seen:
                continue
            seen.add(function)
            texts = self.instructions(function).values()
            if any(re.match(self.branches.indirect_jump, text) for text in texts):
                return True
            todo += filter(None, (self.target_of(text) for text in texts
                                  if re.match(self.branches.jump, text)))
            if not any(re.match(self.branches.end, text) for text in texts):
                todo.append(self.end_of(function))
        return False

    def objection(self, return_address, callee):
        """Say why the code cannot have called from here into the function at callee, if so."""
        text = self.instruction_before(return_address)
        if not re.match(self.branches.call, text):
            return f"'{text}' is no call"
        direct = self.target_of(text)
        if direct and not self.leads_to(direct, callee):
            return f"'{text}' does not lead there"
        return None


@functools.lru_cache(maxsize=1)
def image_of(guest):
    return Image(guest)
