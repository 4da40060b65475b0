// SPDX-License-Identifier: GPL-2.0
/*
 * An event's terms.  The input is their text up to a NUL, and then a record for the filter.
 * The terms must mean the same as they read back, and a filter the opposite after a '!'.
 */
#include <assert.h>
#include <linux/slab.h>
#include "core/description.h"
#include "core/source.h"
#include "core/terms.h"

#define FILTER	"/filter="

static const struct st_field fields[] = {
	{ "a", .offset = 0, .size = 1, .is_signed = true },
	{ "b", .offset = 1, .size = 2 },
	{ "c", .offset = 3, .size = 8, .is_signed = true },
	{ "s", .offset = 11, .size = 5, .type = ST_STRING },
	{ "d", .offset = 16, .size = 4, .type = ST_STRING, .place = ST_DATA_LOC },
	{ "r", .offset = 20, .size = 4, .type = ST_USER_STRING, .place = ST_REL_LOC },
	{ "v", .offset = 24, .size = 4, .type = ST_ARRAY },
	{}
};

const struct st_field *st_event_fields(const struct st_event *event)
{
	return fields;
}

/* Returns whether the filter matches, or -1 if the terms are refused. */
static int judge(const char *text, const struct st_values *values)
{
	static const struct st_source source = { .fields = fields };
	struct st_event *event = calloc(1, sizeof(*event) + 1);
	struct st_errmsg msg = {};
	struct st_terms *terms;
	int verdict;

	event->source = &source;
	terms = st_terms_compile(text, event, &msg);
	free(event);
	if (IS_ERR(terms)) {
		assert(*msg.text);
		return -1;
	}
	verdict = st_expr_matches(&terms->filter, values);
	kfree(terms);
	return verdict;
}

static void check_negation(const char *spelling, int verdict, const struct st_values *values)
{
	int len = strlen(spelling) - strlen(FILTER "/"), opposite;
	char *text;

	if (verdict < 0 || !strstarts(spelling, FILTER) || strchr(spelling, ','))
		return;
	assert(asprintf(&text, FILTER "!(%.*s)/", len, spelling + strlen(FILTER)) > 0);
	opposite = judge(text, values);
	assert(opposite == !verdict || (opposite < 0 && strchr(spelling, '(')));
	free(text);
}

int LLVMFuzzerTestOneInput(const u8 *data, size_t size)
{
	size_t len = strnlen((const char *)data, min(size, ST_MAX_WORD - 1));
	const struct st_values values = { data + len, size - len, .comm = "a_full_name_here" };
	char spelling[ST_MAX_WORD + 1], again[ST_MAX_WORD + 1], *text;
	struct st_errmsg msg = {};
	int verdict;

	assert(asprintf(&text, "/%.*s", (int)len, data) > 0);
	verdict = judge(text, &values);
	if (st_terms_spell(text, text, spelling, &msg)) {
		assert(*msg.text && (verdict < 0 || strstr(msg.text, "odd bytes")));
	} else if (*spelling) {
		assert(!strpbrk(spelling, " \t\n'") && judge(spelling, &values) == verdict);
		assert(!st_terms_spell(spelling, spelling, again, &msg));
		assert(!strcmp(spelling, again));
		check_negation(spelling, verdict, &values);
	}
	free(text);
	return 0;
}
