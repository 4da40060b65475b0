// SPDX-License-Identifier: GPL-2.0
#include "render.h"

const struct st_format *st_render_format;

static void shorten(unsigned int *count, enum st_end *end)
{
	if (*count < 2)
		return;
	*count /= 2;
	*end = ST_END_DEPTH;
}

const struct st_buf *st_render(struct st_renderer *renderer, struct st_sample *sample,
			       unsigned int cpu, enum st_render_user user)
{
	struct st_stream *stream = &renderer->stream;

	stream->entry = (struct st_entry){ .sample = sample, .time = sample->time, .cpu = cpu };
	st_symbols_borrow(&renderer->symbols, sample->time, renderer->names,
			  sizeof(renderer->names));
	if (st_stack_resolve(&stream->kernel, &renderer->symbols, sample))
		stream->kernel.end = ST_END_UNFINISHED;
	if (user == ST_RENDER_ALL)
		st_user_stack_resolve(&stream->user, sample);
	else
		st_user_stack_peek(&stream->user, sample,
				   user == ST_RENDER_FILES ? sample->handle : NULL);

	for (;;) {
		stream->buf = (struct st_buf){
			.data = renderer->text,
			.size = sizeof(renderer->text),
			.fixed = true,
		};
		st_render_format->sample(stream);
		if (!stream->buf.failed || (stream->kernel.count < 2 && stream->user.count < 2))
			return &stream->buf;
		shorten(&stream->kernel.count, &stream->kernel.end);
		shorten(&stream->user.count, &stream->user.end);
	}
}
