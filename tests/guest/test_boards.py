# SPDX-License-Identifier: GPL-2.0
"""What boards do to the module: they strip it, start it early, and harden the kernel around it."""

import re
from contextlib import closing

import pytest

from lab import host, qemu
from lab.guest import Guest
from samples import delivered, parse, parse_stats
from stacks import assert_sound, assert_whole
from tap import HIT, OTHER, PATCHING_SECONDS, Tap, assert_adds_up, insmod


@pytest.mark.slow(also="CONFIG_CFI_CLANG")
@pytest.mark.nightly(but="arm-6.12")
def test_a_stripped_module_gives_the_same_stacks(tap, built, tmp_path):
    prefix = built.target.toolchain.prepare().prefix
    host.run(f"{prefix}strip", "--strip-unneeded", "-o", tmp_path / "lean.ko", built.module)
    tap.guest.put("/tmp/stacktap.ko", (tmp_path / "lean.ko").read_bytes())
    events = f"{HIT},{OTHER}/fields/,syscalls:sys_enter_chdir,off-cpu"
    work = f"""{insmod(events=events, comm="work", user_stack=0, min_block_us=90000)}
        (printf work >/proc/self/comm; fire plain task 1; fire other task 1; cd /
         read -r -t 0.1 _ <>/tmp/fifo || :)
        drain; next; tail -n 1 $T/selftest; next; rmmod stacktap"""
    whole, _, lean, verdict, _ = tap.parts(
        f"insmod fixture.ko; mkfifo /tmp/fifo; {work}; cd /tmp; {work}")
    whole, lean = ({sample.event: sample.names for sample in parse(text)
                    if sample.event != "off-cpu" or "do_sys_poll" in sample.names}
                   for text in (whole, lean))
    assert lean == whole and len(lean) >= 3 and verdict == b"result: ok\n"


@pytest.mark.slow
@pytest.mark.nightly
@pytest.mark.needs(arch="arm")
def test_the_manuals_early_start_samples_the_boot(built, guest, tmp_path):
    """The kernel unpacks archives that follow one another."""
    script = re.search(r"```sh\n(#!.*?)```", (host.CHECKOUT / "docs/install.md").read_text(), re.S)
    (tmp_path / "early").write_text(script[1].replace("/stacktap.ko", "/root/stacktap.ko"))
    (tmp_path / "early").chmod(0o755)
    host.run("sh", "-ec", f"(cat {built.initramfs}; echo early | cpio -o -H newc) >initramfs",
             cwd=tmp_path)
    options = qemu.Options(cpus=1, parameters=("rdinit=/early",),
                           more=("-initrd", str(tmp_path / "initramfs")))
    with closing(Guest(built, options)) as board:
        samples = delivered(parse(Tap(board).run("drain").stdout))
        board.check_kernel()
    assert {"cpu-clock", "off-cpu"} == {sample.event for sample in samples}
    assert any("do_init_module" in sample.names or "load_module" in sample.names
               for sample in samples if sample.tid != 1)
    assert any(sample.tid == 1 and sample.user for sample in samples)


@pytest.mark.needs(config="CONFIG_CFI_CLANG")
@pytest.mark.parallel
@pytest.mark.parametrize("events", ["*", "*/fields/"], ids=["plain", "fields"])
def test_every_tracepoint_runs_under_control_flow_integrity(tap, request, record_property, events):
    seconds = int(60 * request.config.getoption("soak_minutes")) or 5
    text, counters = tap.parts(f"""insmod fixture.ko
        {insmod(events=f"{events},syscalls:*,off-cpu,waker,run-delay", mode="flight", pids=1)}
        echo $$ >$T/pids; end=$(($(date +%s) + {seconds}))
        while [ $(date +%s) -lt $end ]; do
            dd if=/dev/zero of=/mnt/work bs=8k count=4 conv=fsync 2>/dev/null; rm /mnt/work
            ls /proc/self/ >/dev/null; fire plain hardirq 1; fire plain task 1
        done
        drain; next; show $T/stats""", timeout=seconds + PATCHING_SECONDS)
    samples, stats = delivered(parse(text)), parse_stats(counters.decode())
    record_property("figure", f"{stats['hits']} hits of {events} in {seconds} s under CFI")
    assert_adds_up(stats)
    assert_sound(tap.guest, [sample for sample in samples if sample.frames])
    assert_whole(tap.guest, [sample for sample in samples if sample.event == HIT])
    assert len({sample.event for sample in samples}) > 40
