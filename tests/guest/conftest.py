# SPDX-License-Identifier: GPL-2.0
"""What the guest tests share."""

import pytest

pytest.register_assert_rewrite("dumps", "programs", "samples", "stacks", "tap", "views")

from programs import Programs  # noqa: E402
from tap import Tap  # noqa: E402


@pytest.fixture
def tap(guest):
    """Nothing is loaded when a test starts, and nothing is left when it ends."""
    driver = Tap(guest)
    yield driver
    if not guest.closed:
        driver.clean_up()


@pytest.fixture
def programs(guest, tmp_path):
    return Programs(guest, tmp_path / "sysroot")
