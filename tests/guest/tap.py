# SPDX-License-Identifier: GPL-2.0
"""Drive stacktap and the fixture modules in a guest.

A round trip to the guest is slow, so each method makes one.
"""

import shlex
from typing import NamedTuple

from samples import delivered, lost, missed, parse, parse_stats

DIR = "/sys/kernel/debug/stacktap"
TRACING = "/sys/kernel/tracing"
HIT = "fixture:fixture_hit"
OTHER = "fixture:fixture_other"
IO = "driver:driver_io"
TICK = "fixture:fixture_tick"

# Attaching or detaching hundreds of probes crawls on a busy host.
PATCHING_SECONDS = 240

# online CPU STATE. Linux 6.12 can warn when a CPU that has a fair server goes off under
# load, with or without stacktap. The server is safely stopped only from its own CPU.
ONLINE = """online() {
    server=/sys/kernel/debug/sched/fair_server/cpu$1/runtime
    if [ $2 = 0 ] && [ -e $server ] && read -r runtime <$server && [ $runtime != 0 ]; then
        taskset $((1 << $1)) echo 0 >$server
    fi
    echo $2 >/sys/devices/system/cpu/cpu$1/online
}"""

# What every script may use.
PRELUDE = f"""set -e
T={DIR}
{ONLINE}
fire() {{ echo "$@" >/sys/kernel/debug/fixture/fire; }}
io() {{ echo "$@" >/sys/kernel/debug/driver/io; }}
tick() {{ echo "$1" >/sys/kernel/debug/fixture/tick_hz; }}
drain() {{ echo 0 >$T/enable; cat $T/trace_pipe; }}
show() {{ while IFS= read -r line; do printf '%s\\n' "$line"; done <"$1"; }}
next() {{ printf '\\0'; }}
count_hits() {{ read -r _ hits <$T/stats; }}
until_hits() {{ goal=$1; shift; until count_hits; [ "$hits" -ge $goal ]; do "$@"; done; }}
count_samples() {{ {{ read -r _; read -r _ samples; }} <$T/stats; }}
until_samples() {{
    goal=$1; shift; until count_samples; [ "$samples" -ge $goal ]; do "$@"; done
}}
until_asleep() {{
    until read -r _ name state _ </proc/$1/stat; [ "$name $state" = "($2) S" ]; do usleep 5000; done
}}
spawn() {{ "$@" & echo $! >>/tmp/jobs; }}
"""

CLEAN_UP = """
if [ -e /tmp/jobs ]; then
    for job in $(cat /tmp/jobs); do
        kill -KILL $job 2>/dev/null || continue
        while [ -e /proc/$job/fd/1 ]; do usleep 10000; done
    done
fi
# The kernel loses track of an optimized kprobe whose module goes right after it.
optimize() { [ ! -e $OPTIMIZE ] || echo $1 >$OPTIMIZE; }
OPTIMIZE=/proc/sys/debug/kprobes-optimization
optimize 0
[ ! -e /tmp/undo ] || (set +e; . /tmp/undo)
set --
for module in stacktap fixture castor driver pollux; do
    [ ! -d /sys/module/$module ] || set -- "$@" $module
done
[ $# = 0 ] || rmmod "$@"
optimize 1
set -- /tmp/* /mnt/work*
[ "$*" = '/tmp/* /mnt/work*' ] || rm -rf "$@"
"""


def printf(data):
    """Return a command that prints exactly these bytes."""
    data = data.encode() if isinstance(data, str) else data
    return "printf '%s'" % "".join(chr(byte) if chr(byte).isalnum() and byte < 128
                                   else f"\\{byte:03o}" for byte in data)


def is_one_sentence(text):
    line, newline, rest = text.partition("\n")
    return (newline and not rest and line.isascii() and line.isprintable()
            and len(line.split()) >= 3 and ". " not in line.replace("...", ""))


def assert_adds_up(stats):
    assert stats["hits"] == sum(stats[name]
                                for name in ("samples", "lost", "recursion", "throttled"))


def insmod(**parameters):
    words = (shlex.quote(f"{name}={value}") for name, value in parameters.items())
    return f"insmod stacktap.ko {' '.join(words)}"


class Outcome(NamedTuple):
    errno: int      # of the first call that failed, or 0
    setting: str    # what the file reads as afterwards
    error: str      # last_error

    def refuses(self, code, words, setting):
        return ((self.errno, self.setting) == (code, setting)
                and words in self.error and is_one_sentence(self.error))


def writes(file, *chunks, append=False):
    """Return a script for Tap.attempt() that opens a file once and writes each chunk."""
    script = [f"{printf(chunk)} >/tmp/{index}" for index, chunk in enumerate(chunks)]
    steps = [f"write=/tmp/{index}" for index in range(len(chunks))]
    script.append(f"calls {'append' if append else 'replace'}=$T/{file} {' '.join(steps)} close")
    script.append(f"next; [ {file} = clear ] || show $T/{file}; next; show $T/last_error; next")
    return "\n".join(script)


class Tap:
    """Files in /tmp and /mnt/work*, spawned jobs and modules last for one test.

    Whatever else a script changes, it undoes by a command in /tmp/undo.
    """

    def __init__(self, guest):
        self.guest = guest
        self.target = guest.target

    def run(self, script, **options):
        return self.guest.run(PRELUDE + script, **options)

    def parts(self, script, **options):
        """Return a script's output, cut wherever it said next."""
        return self.run(script, **options).stdout.split(b"\0")

    def texts(self, script, **options):
        return [part.decode() for part in self.parts(script, **options)]

    def load(self, /, **parameters):
        """Load the fixture module and then stacktap."""
        self.run(f"insmod fixture.ko; {insmod(**parameters)}")

    def select_many(self, events, more=":"):
        """Return a script that selects events, runs more, and drops them when the test ends.

        ARM stops all CPUs to patch each site of a tracepoint. On a busy host that takes minutes
        for all of them, and under a second if only one CPU is online.
        """
        before = after = ":"
        if self.target.arch == "arm" and self.guest.config("CONFIG_HOTPLUG_CPU"):
            # Under icount one stays offline, as QEMU may never run it while another spins.
            others = range(1, int(self.guest.run("nproc").text))
            before, after = ("; ".join(f"online {cpu} {state}" for cpu in others) or ":"
                             for state in (0, 1))
        return (f"echo 'echo 0 >{DIR}/enable; {before}; echo >{DIR}/events; {after}' >>/tmp/undo\n"
                f"{before}; echo '{events}' >$T/events; {more}; {after}")

    def record(self, script, **options):
        """Run a script and stop sampling. Return the entries and the counters, which add up."""
        text, counters = self.parts(f"{script}\ndrain; next; show $T/stats", **options)
        stats = parse_stats(counters.decode())
        assert_adds_up(stats)
        return parse(text), stats

    def sample(self, events, script, /, **parameters):
        """Load both modules, and return the samples that a script gives. None may be lost."""
        entries, stats = self.record(
            f"insmod fixture.ko; {insmod(events=events, **parameters)}\n{script}")
        samples = delivered(entries)
        assert stats["lost"] == 0
        assert (stats["samples"], missed(stats)) == (len(samples), lost(entries))
        return samples

    def attempt(self, scripts):
        """Return the outcome of each script that writes() made."""
        parts = self.texts("\n".join(scripts))
        return [Outcome(next((-result for result in map(int, results.split()) if result < 0), 0),
                        setting, error)
                for results, setting, error in zip(parts[0::3], parts[1::3], parts[2::3])]

    def leaks(self):
        """Unload everything, and return what kmemleak finds. It ignores what is under 5 s old."""
        self.clean_up()
        if not self.guest.config("CONFIG_DEBUG_KMEMLEAK"):
            return ""
        return self.run("cd /sys/kernel/debug; echo scan >kmemleak; sleep 5; echo scan >kmemleak\n"
                        "cat kmemleak", timeout=PATCHING_SECONDS).text

    def clean_up(self):
        self.run(CLEAN_UP, timeout=PATCHING_SECONDS)
