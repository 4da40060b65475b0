// SPDX-License-Identifier: GPL-2.0
/* In stream mode a reader drains the rings, and a sample that finds its ring full is lost. */
#include "core/buffers.h"
#include "modes.h"

const struct st_mode st_stream_mode = {
	.name = "stream",
	.make_room = st_make_room_or_wake,
};
