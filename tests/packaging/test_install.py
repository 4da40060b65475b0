# SPDX-License-Identifier: GPL-2.0
"""Build and install outside the checkout, as README.md and docs/install.md say."""

import hashlib
import io
import os
import re
import tarfile
from pathlib import Path

import pytest

from lab import host
from manual import HOME, Desk, sections, shell

VERSION = (host.CHECKOUT / "include/stacktap/version.h").read_text().split('"')[1]
RELEASE = f"stacktap-{VERSION}"
COMMANDS = {"bin/stacktap", "share/man/man1/stacktap.1"}
TOP = {"bin/stacktap-top"}
REPORT = {"bin/stacktap-report", "share/man/man1/stacktap-report.1"}

# These only save time.
QUICK = {"MAKEFLAGS": f"-j{os.cpu_count()}", "KCFLAGS": "-g0", "CFLAGS": "-O0"}

# The lab's own copies must not stand in for those under test.
HIDE = f"mkdir {HOME} /hidden; mv /bin/stacktap* /root/stacktap.ko /hidden"
RESTORE = f"""
mv /hidden/stacktap.ko /root; mv /hidden/* /bin
[ ! -d /sys/module/stacktap ] || rmmod stacktap
rm -rf {HOME} /hidden /lib/modules /usr/bin/stacktap* /usr/share
"""


def on_one_target(test):
    return pytest.mark.slow(pytest.mark.needs(arch="arm")(test))


def files(top):
    return {str(path.relative_to(top)) for path in top.rglob("*")
            if path.is_file() and ".git" not in path.parts}


@pytest.fixture(scope="session")
def origin(tmp_path_factory):
    """A repository of the checkout as it is now, committed or not."""
    top = tmp_path_factory.mktemp("origin")
    shell("rsync -a --exclude=.git --exclude-from=$FROM/.gitignore $FROM/ .; git init -q\n"
          "git add .; git -c user.name=test -c user.email=test@localhost commit -qm Snapshot",
          top, FROM=host.CHECKOUT, GIT_CONFIG_GLOBAL=os.devnull)
    return top


@pytest.fixture
def clone(origin, tmp_path):
    host.run("git", "clone", origin.as_uri(), tmp_path / "clone")
    return tmp_path / "clone"


@pytest.fixture
def unpacked(origin, tmp_path):
    shell("make dist", origin)
    host.run("tar", "-xf", origin / f"{RELEASE}.tar.gz", cwd=tmp_path)
    return tmp_path / RELEASE


@pytest.fixture
def board(guest):
    guest.run(HIDE)
    yield guest
    if not guest.closed:
        guest.run(RESTORE)


def assert_records_and_reports(board, rootfs, report):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w") as tar:
        for name in files(rootfs):
            tar.add(rootfs / name, name)
    capture = board.run("tar -C / -x && /usr/bin/stacktap record -e off-cpu -o - -- sleep 0.1",
                        stdin=archive.getvalue()).stdout
    stacks = shell(f"{report} --folded -", rootfs, capture)
    assert re.search(r"^off-cpu;sleep;.*;do_nanosleep_\[k\];.* \d{5,}$", stacks, re.MULTILINE)


@on_one_target
@pytest.mark.nightly
def test_clone_builds_installs_records_and_reports(board, clone, tmp_path):
    rootfs, home = tmp_path / "rootfs", tmp_path / "home"
    desk = Desk(board, clone, KDIR=board.kernel.kdir, ROOTFS=rootfs, HOME=home, **QUICK)
    (clone / "rootfs").mkdir()
    output = "".join(desk.follow(sections("README.md")["On your own board"]))
    assert "result: ok\n" in output and "  function\n" in output
    assert re.search(r"\bdo_idle\b", output)
    board.run("rmmod stacktap")

    modules = f"lib/modules/{board.kernel.release}"
    (rootfs / modules).mkdir(parents=True)
    (rootfs / modules / "modules.dep").touch()
    desk.follow(sections("docs/install.md")["With make"])
    assert files(rootfs / "usr") == COMMANDS | TOP and files(home / ".local") == REPORT
    assert (rootfs / modules / "modules.dep").read_text().startswith("updates/stacktap.ko")
    assert_records_and_reports(board, rootfs, home / ".local/bin/stacktap-report")

    desk.on_host("rm $ROOTFS/lib/modules/*/updates/*; make install KDIR=$KDIR ARCH=arm "
                 "CROSS_COMPILE=arm-linux-gnueabihf- DESTDIR=$ROOTFS PREFIX=/usr")
    assert files(rootfs / "usr") == COMMANDS | TOP | REPORT and files(rootfs / modules / "updates")
    desk.on_host("make uninstall DESTDIR=$ROOTFS PREFIX=/usr")
    assert [name for name in files(rootfs) if "stacktap" in name] == []
    assert (rootfs / modules / "modules.dep").read_text() == ""
    desk.on_host("make clean; rm console.log perf.data")
    assert host.run("git", "status", "--short", "--ignored", cwd=clone) == ""


@on_one_target
@pytest.mark.nightly
def test_tarball_builds_with_dkms_installs_records_and_reports(board, unpacked, tmp_path):
    rootfs, kernel = tmp_path / "rootfs", board.kernel
    shell(f"mkdir dkms; /usr/sbin/dkms build stacktap/{VERSION} -k {kernel.release}/armv7l "
          f"--kernelsourcedir {kernel.kdir} --dkmstree $PWD/dkms --sourcetree $PWD "
          "--installtree $PWD/modules || { cat dkms/*/*/build/make.log; false; }",
          tmp_path, ARCH="arm", CROSS_COMPILE=board.target.toolchain.prefix, **QUICK)
    module, = tmp_path.glob(f"dkms/stacktap/{VERSION}/{kernel.release}/armv7l/module/*")

    shell(f"make install DESTDIR={rootfs} PREFIX=/usr", unpacked, **QUICK)
    assert files(rootfs / "usr") == COMMANDS | REPORT
    report = (rootfs / "usr/bin/stacktap-report").rename(tmp_path / "stacktap-report")
    module.rename(rootfs / "usr/bin" / module.name)
    assert_records_and_reports(board, rootfs, report)


def test_tarball_holds_what_a_clone_does(unpacked, clone):
    def contents(top):
        return {name: (os.access(top / name, os.X_OK), (top / name).read_bytes())
                for name in files(top)}

    assert "Kbuild" in files(unpacked) and contents(unpacked) == contents(clone)


@on_one_target
@pytest.mark.nightly
def test_first_commands_of_the_readme(target):
    """'make test' is what runs this, so here it only says what it would do."""
    demo, test = (command[2:] for command in sections("README.md")["stacktap"])
    output = shell(demo, host.CHECKOUT)
    assert "block:block_rq_complete:" in output
    assert "<title>main (" in Path(output.split()[-1]).read_text()
    assert " -m pytest " in shell(test, host.CHECKOUT, MAKEFLAGS="n")


def test_dkms_conf_names_this_release():
    assert shell("bash -c '. ./dkms.conf; echo $PACKAGE_VERSION'", host.CHECKOUT) == f"{VERSION}\n"


def test_dkms_skips_the_kernels_that_are_too_old():
    script = ". ./dkms.conf; for it; do [[ $it =~ $BUILD_EXCLUSIVE_KERNEL ]] && echo $it; done"
    new = ["5.10.0-9-armmp", "5.15.1", "6.1.0", "7.3.8", "10.0"]
    assert shell(f"bash -c '{script}' - 4.19.0 5.4.0-10 5.9.16 {' '.join(new)}",
                 host.CHECKOUT).split() == new


def test_destination_with_a_space_is_refused(tmp_path):
    with pytest.raises(AssertionError, match="cannot hold a space"):
        shell(f"make install-command DESTDIR='{tmp_path}/a {tmp_path}/b'", host.CHECKOUT)
    assert not any(tmp_path.iterdir())


def test_buildroot_package_names_this_release_and_installs_the_commands(clone, tmp_path):
    """Plain make reads the package, without Buildroot's own rules."""
    said = shell("make -s -f external.mk -f -", clone / "packaging/buildroot",
                 b"$(STACKTAP_SITE)/installed:\n\t$(STACKTAP_BUILD_CMDS)\n"
                 b"\t$(STACKTAP_INSTALL_TARGET_CMDS)\n"
                 b"\tcd $(@D); echo $(STACKTAP_VERSION); ls Kbuild $(STACKTAP_LICENSE_FILES)\n",
                 BR2_EXTERNAL_STACKTAP_PATH=".", INSTALL="install", TARGET_DIR=tmp_path,
                 TARGET_CONFIGURE_OPTS="CC=arm-linux-gnueabihf-gcc CFLAGS=-O0 LDFLAGS=")
    assert said.split() == [VERSION, "COPYING", "Kbuild"]
    assert host.run(tmp_path / "usr/bin/stacktap", "--version") == f"stacktap {VERSION}\n"
    assert "ld-linux-armhf" in host.run("readelf", "-l", tmp_path / "usr/bin/stacktap-top")


def test_yocto_recipe_of_top_fetches_all_that_builds_it(tmp_path):
    recipe = host.CHECKOUT / f"packaging/yocto/recipes-kernel/stacktap/stacktap-top_{VERSION}.bb"
    host.run("cp", "-r", "--parents", *re.findall(r"file://(\S+);subdir", recipe.read_text()),
             tmp_path, cwd=host.CHECKOUT)
    shell("make -C scripts/top", tmp_path, CFLAGS="-O0", LDFLAGS="")
    assert (tmp_path / "scripts/top/stacktap-top").exists()


def test_yocto_recipe_names_this_release_its_licence_and_its_files():
    recipe = host.CHECKOUT / f"packaging/yocto/recipes-kernel/stacktap/stacktap_{VERSION}.bb"
    text = recipe.read_text()
    assert f"md5={hashlib.md5((host.CHECKOUT / 'COPYING').read_bytes()).hexdigest()}" in text
    fetched = set(re.findall(r"file://(\S+);subdir", text))
    assert all((host.CHECKOUT / name).exists() for name in fetched)
    assert fetched >= {"Kbuild", "arch", "include", "module", *re.findall(r"\${S}/(\S+)", text)}
