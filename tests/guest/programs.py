# SPDX-License-Identifier: GPL-2.0
"""Cross-compile programs, put them in a guest, and name the frames that they leave.

    path = programs.add("chains", link="pie")           # tests/fixtures/user/chains.c
    sample, = tap.sample(SIGNAL, f"{path} stub")
    assert_chain(programs.names(sample), "kill", "call_stub", "middle", "outer", "main")
"""

import functools
import io
import re
import shutil
import tarfile
from pathlib import Path
from weakref import WeakKeyDictionary

from binaries import AARCH64, PPC, PPC64, binary
from lab import cache, cross, host
from samples import MARKERS, UNKNOWN
from stacks import WrongFrame

SIGNAL = "signal:signal_generate"      # what the programs hit
SOURCES = host.CHECKOUT / "tests/fixtures/user"

# Tests name every frame, so every call must leave one.
COMMON_FLAGS = ("-O2", "-g", "-Wall", "-fno-optimize-sibling-calls", "-Wl,--build-id",
                "-static-libgcc")

LINK_FLAGS = {
    "static": ("-static", "-fno-pie", "-no-pie"),
    "musl": ("-fno-pie", "-no-pie"),
    "dynamic": ("-fno-pie", "-no-pie"),
    "pie": ("-fPIE", "-pie"),
    "library": ("-fPIC", "-shared", "-nostartfiles"),   # uClibc's would need relocated text
}

# Code that has no symbol is named for its file. These two are libc.
STRIPPED_LIBC = r"\[(libc\.so\.\d|libuClibc\S*)\]"

LOADER = r"\[ld[\w.-]*\]|_dl_\w+|__tunable\w+"

# Assembly may leave a label without a size.
BARE = r"\[[\w.-]+\]"

# What calls main() or a thread's function, from the inside out.
GLIBC_START = (f"__libc_start_call_main|{STRIPPED_LIBC}", "__libc_start_main(_impl)?")
STARTS = (
    (*GLIBC_START, f"_start|{BARE}"),
    GLIBC_START,
    ("__uClibc_main", f"_start|{BARE}"),
    ("libc_start_main_stage2", "__libc_start_main", "_start_c", f"_start|{BARE}"),
    ("libc_start_main_stage2", "_start_c", f"_start|{BARE}"),
    ("libc_start_main_stage2",),
    (f"start|start_thread|{STRIPPED_LIBC}", f"_*(csky_)?clone3?|_*thread_start|{BARE}"),
)

# On these ELF machines alone, _start jumps to the function, which is then the outermost.
JUMPED_TO = {"__libc_start_main": (PPC, PPC64), "__libc_start_main_impl": (PPC, PPC64),
             "libc_start_main_stage2": (AARCH64,)}

# The frame after one of these is an interrupted PC. A trampoline shows only while it runs.
BEFORE_SIGNAL = re.compile(r"\w*handler|\[sigpage\]|__default_(rt_)?sa_restorer")

_installed = WeakKeyDictionary()


def triplet(toolchain):
    return Path(toolchain.prefix).name.rstrip("-")


def architecture(toolchain):
    """Return Debian's name for what a toolchain compiles for."""
    name, = (name for name, each in cross.TRIPLETS.items() if each == triplet(toolchain))
    return name


@functools.cache
def user_toolchain(target):
    return (target.user_toolchain or target.toolchain).prepare()


@functools.cache
def identity(toolchain):
    return toolchain.identity()


def locate(toolchain, name):
    return Path(host.run(f"{toolchain.prefix}gcc", f"-print-file-name={name}").strip()).resolve()


@functools.cache
def libc_files(toolchain):
    """Return the loader and then libc, by their paths in a guest, where two ABIs may meet."""
    libc = next(file for name in ("libc.so.6", "libc.so.1", "libc.so.0")
                if (file := locate(toolchain, name)).exists())
    dynamic = host.run(f"{toolchain.prefix}readelf", "--dynamic", libc)
    loader, soname = (re.search(rf"\({tag}\).*\[(.*)\]", dynamic)[1]
                      for tag in ("NEEDED", "SONAME"))
    home = f"/opt/{triplet(toolchain)}"
    return {f"{home}/{loader}": libc.with_name(loader).resolve(), f"{home}/{soname}": libc}


def compile_program(toolchain, source, flags, link):
    """Return the file, which is built once for all targets and runs."""
    flags = (*COMMON_FLAGS, *LINK_FLAGS[link], *flags)
    if link not in ("static", "musl"):
        loader = Path(next(iter(libc_files(toolchain))))
        flags += (f"-Wl,--dynamic-linker={loader},-rpath={loader.parent}",)
    compiler = (("clang", f"--target={triplet(toolchain)}") if toolchain.clang
                else (f"{toolchain.prefix}gcc",))
    texts = [file.read_bytes() for file in (source, *sorted(SOURCES.glob("*.h")))]

    def fill(directory):
        program, arguments = directory / source.stem, (*flags, f"-I{SOURCES}", source)
        if link == "musl":
            cross.musl(architecture(toolchain), program, *arguments)
        else:
            host.run(*compiler, "-o", program, *arguments, "-pthread")

    inputs = (source.name, cache.digest(texts), identity(toolchain), flags, link)
    return cache.entry("programs/fixture", inputs, fill) / source.stem


def compile_go(toolchain, source):
    def fill(directory):
        cross.go(architecture(toolchain), source, directory / source.stem, "-ldflags=-w")

    inputs = (source.read_bytes(), triplet(toolchain), host.run("/usr/bin/go", "version"))
    return cache.entry("programs/fixture", inputs, fill) / source.stem


class Programs:
    """A test's programs. Its sysroot has each of their files at the path that the guest has it."""

    def __init__(self, guest, sysroot):
        self.guest = guest
        self.sysroot = sysroot
        self.toolchain = user_toolchain(guest.target)
        self.binaries = {}

    def add(self, source, *flags, link="static", toolchain=None):
        """Build a Path, or SOURCES/NAME.c, and return its path in the guest."""
        toolchain = toolchain or self.toolchain
        source = source if isinstance(source, Path) else SOURCES / f"{source}.c"
        return self._place(compile_program(toolchain, source, flags, link), toolchain,
                           libc_files(toolchain) if link in ("dynamic", "pie") else {})

    def add_go(self, name):
        """Build SOURCES/NAME.go, and return its path in the guest."""
        return self._place(compile_go(self.toolchain, SOURCES / f"{name}.go"), self.toolchain, {})

    def _place(self, file, toolchain, libraries):
        path = f"/opt/{file.parent.name}/{file.name}"
        files = {path: file, **libraries}
        for each in files:
            self.know(each, files[each], toolchain)
        self._install(files)
        return path

    def know(self, path, file, toolchain=None):
        """Say that the guest's path holds the code of this file of the host's."""
        self.binaries[path] = binary(file, (toolchain or self.toolchain).prefix)
        copy = self.sysroot / path.lstrip("/")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)

    def _install(self, files):
        """Files stay for as long as the guest does, so each is sent once."""
        installed = _installed.setdefault(self.guest, set())
        if missing := files.keys() - installed:
            archive = io.BytesIO()
            is_slow = not self.guest.target.virtio
            with tarfile.open(fileobj=archive, mode="w:gz" if is_slow else "w") as tar:
                for path in missing:
                    tar.add(files[path], path)
            self.guest.run("tar -C / -x" + "z" * is_slow, stdin=archive.getvalue())
            installed |= missing

    def name(self, frame, exact=False):
        """Name a frame's function. One that no code could have left gets a name with a '?'."""
        if frame.is_marker:
            return frame.name
        if frame.owner.startswith("["):
            return frame.owner
        file = self.binaries.get(frame.owner)
        site = file and file.address(frame.address - (not exact))
        if site is None:
            return f"?{frame.owner}+{frame.address:#x}"
        if file.is_stub(site):
            return "[plt]"
        if name := file.name_at(site):
            return name
        if exact or file.follows_call(frame.address):
            return f"[{Path(frame.owner).name}]"
        return f"?{frame.owner}+{frame.address:#x}"

    def names(self, sample):
        """Name the user frames, innermost first, with the marker if there is one."""
        names = []
        for frame in sample.user:
            names.append(self.name(frame, not names or bool(BEFORE_SIGNAL.fullmatch(names[-1]))))
        if names and names[-1] in JUMPED_TO:
            if self.binaries[sample.user[-1].owner].machine not in JUMPED_TO[names[-1]]:
                names[-1] = f"?{names[-1]}"
        return tuple(names)


def is_start(names):
    """Whether these are all of libc's frames outside main() or a thread's function."""
    return any(len(names) == len(start) and all(map(re.fullmatch, start, names))
               for start in STARTS)


def of_case(samples, name):
    """A process that exits sends SIGCHLD too, but has no user side by then."""
    return [sample for sample in samples if sample.comm == name and "do_exit" not in sample.names]


def is_chain(names, *chain):
    """Whether a stack is exactly this chain, innermost first, and then libc's start."""
    return names[:len(chain)] == chain and is_start(names[len(chain):])


def is_cut(names, *chain):
    """Whether a stack is an inner part of this chain and libc's start, and then a marker."""
    inner, outer = names[:-1][:len(chain)], names[:-1][len(chain):]
    return (len(names) > 1 and names[-1] in MARKERS and inner == chain[:len(inner)]
            and any(len(outer) <= len(start) and all(map(re.fullmatch, start, outer))
                    for start in STARTS))


def assert_chain(names, *chain):
    if not is_chain(names, *chain):
        failure = AssertionError if is_cut(names, *chain) or UNKNOWN in names else WrongFrame
        raise failure(f"got {' < '.join(names)}; wanted {' < '.join(chain)}")


def assert_chain_or_cut(names, *chain):
    if not is_cut(names, *chain):
        assert_chain(names, *chain)


def unnamed(samples):
    return sum(frame.owner == UNKNOWN for sample in samples for frame in sample.user)
