# SPDX-License-Identifier: GPL-2.0
"""What the board must tell the host for its names to be right, and a real export."""

import re
import subprocess
from collections import Counter

import pytest

from dumps import CAPTURE
from lab import cross, host
from programs import SIGNAL, architecture, compile_program
from tap import HIT, insmod

pytestmark = pytest.mark.slow

DEBIANS = pytest.mark.needs(arch=("arm", "arm64", "powerpc"))


def script(report, programs, data, **options):
    return report("--script", "--sysroot", programs.sysroot, "-", stdin=data, **options)


@DEBIANS
@pytest.mark.icount
def test_frames_in_the_vdso_have_names_with_no_file_from_the_board(tap, programs, report):
    path = programs.add("nameless", link="pie")
    data = tap.run(f"{insmod(events='cpu-clock', frequency=999)}; {path} vdso; {CAPTURE}").stdout
    names = Counter(re.findall(r"\t\w+ (\S+?)(?:\+0x\w+)? \(\[board-vdso\]\)",
                               script(report, programs, data).stdout))
    # ARM's has a helper of the compiler's, which it does not export.
    hidden = names.pop("[unknown]", 0)
    assert names.total() > max(50, 10 * hidden) and all("clock_gettime" in name for name in names)
    done = subprocess.run(["perf", "script", "-i", "-"], input=data, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")


@DEBIANS
@pytest.mark.icount
def test_what_a_process_writes_to_its_vdso_serves_no_other(tap, programs):
    path = programs.add("nameless", link="pie")
    data = tap.run(f"""{insmod(events='cpu-clock', frequency=999, comm="nameless")}
        {path} spoilt; {path} vdso; {CAPTURE}""").stdout
    assert re.findall(rb"(?s)\x7fELF.{5}(.{6})", data) == [bytes(6)]


@DEBIANS
def test_generated_code_has_the_name_in_its_map(tap, programs, report):
    path = programs.add("nameless")
    name, text, data = tap.run(f"""{insmod(events=SIGNAL, comm="nameless")}; {path} jit
        echo -n /tmp/perf-*.map; next; cat /tmp/perf-*.map; next
        {CAPTURE}""").stdout.split(b"\0", 2)
    assert f"put the board's {name.decode()} beside" in script(report, programs, data).stderr
    (programs.sysroot / name.decode().rpartition("/")[2]).write_bytes(text)
    assert re.search(r"send_signal\+.*\n\t\w+ generated\+0x\w+ \(\[anon\]\)\n",
                     script(report, programs, data).stdout)


def with_go(flags):
    def build(programs, file, variant):
        file.with_suffix(".go").write_text(f"package main\nfunc main() {{ println({variant}) }}\n")
        cross.go(architecture(programs.toolchain), file.with_suffix(".go"), file,
                 f"-ldflags=-s -w {flags.format(variant)}")

    return build


def with_moved_notes(programs, file, variant):
    file.with_suffix(".c").write_text(
        f'#include <unistd.h>\nint main(void) {{ return write(2, "{variant}", 1) < 0; }}')
    programs.add("nameless", link="pie")    # for its libraries
    original = compile_program(programs.toolchain, file.with_suffix(".c"), (), "pie")
    loader = host.run("patchelf", "--print-interpreter", original).strip()
    host.run("patchelf", "--set-interpreter", "/." * 300 + loader, "--output", file, original)
    assert int(re.search(r"build-id +NOTE +\w+ (\w+)", host.run("readelf", "-SW", file))[1],
               16) > 4096


@pytest.mark.needs(arch="arm")
@pytest.mark.parametrize("build", [with_go(""), with_go("-B 0x1122334{}"), with_moved_notes],
                         ids=["go", "go-with-gnu-note", "moved-notes"])
def test_a_build_is_checked_wherever_its_id_lies(tap, programs, report, build):
    file = programs.sysroot / "tmp/app"
    file.parent.mkdir(parents=True)
    build(programs, file, 1)
    tap.guest.put("/tmp/app", file.read_bytes())
    data = tap.run(f"""chmod +x /tmp/app; {insmod(events="syscalls:sys_enter_write", comm="app")}
        /tmp/app 2>/dev/null; {CAPTURE}""").stdout
    done = script(report, programs, data)
    assert re.search(r"\bmain\+0x\w+ \(/tmp/app\)", done.stdout) and "/tmp/app" not in done.stderr
    build(programs, file, 2)
    done = script(report, programs, data)
    assert not re.search(r"\+0x\w+ \(/tmp/app\)", done.stdout) and "it differs" in done.stderr


@pytest.mark.needs(arch="arm")
def test_a_weight_brings_its_unit_to_the_host(tap, report):
    data = tap.run(f"""insmod fixture.ko
        {insmod(events=f"syscalls:sys_exit_write/weight=ret,filter=ret==12345/,{HIT}")}
        dd if=/dev/zero of=/dev/null bs=12345 count=2; fire plain task 3; {CAPTURE}""").stdout
    assert re.findall(r"^# \w.*", report("--threads", "-", stdin=data).stdout, re.M) == [
        f"# {HIT}: 3 hits", "# syscalls:sys_exit_write: 24690 ret"]


@DEBIANS
def test_perf_shows_the_callers_that_only_a_dump_had(tap, programs, report, tmp_path):
    path = programs.add("chains", link="pie")
    data = tap.run(f"""{insmod(events=SIGNAL, comm="leaf", user_stack=0, stack_dump=8192)}
        {path} leaf; {CAPTURE}""").stdout
    report("--sysroot", programs.sysroot, "--perf-data", tmp_path / "out", "-", stdin=data)
    text = host.run("perf", "script", "--no-inline", "--symfs", programs.sysroot, "-i",
                    tmp_path / "out")
    assert re.search(r"send_signal.*(\n\t.*)*" + "".join(
        rf"\n\t +\w+ {name}\+.*" for name in ("leaf", "parent", "middle", "outer", "main")), text)
