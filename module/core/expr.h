/* SPDX-License-Identifier: GPL-2.0 */
/* The expression of a filter term, in tracefs's syntax.  All of this is for any context. */
#ifndef STACKTAP_CORE_EXPR_H
#define STACKTAP_CORE_EXPR_H

#include "scanner.h"

#define ST_MAX_NESTING	16

/* One comparison.  Its outcome leads to a later one, or to the verdict. */
struct st_predicate {
	const struct st_field *field;
	union {
		u64 number;
		const char *string;
	};
	u16 op;
	u16 next[2];
};

/* With no predicates it matches every hit. */
struct st_expr {
	struct st_predicate *predicates;
	char *strings;		/* the next one goes here */
	unsigned int count;
	bool reads_record;
};

/* The room that the expressions in a text of @len bytes may need. */
static inline size_t st_expr_size(size_t len)
{
	return (len / (sizeof("a<1||") - 1) + 1) * sizeof(struct st_predicate) + len + 1;
}

/* Start an empty @expr in @memory, which has that room. */
void st_expr_init(struct st_expr *expr, void *memory, size_t len);

/* Parse an expression, which must hold besides what @expr has already. */
int st_expr_parse(struct st_expr *expr, struct st_scanner *scanner);

/* A comparison with a value that is unknown is false. */
bool st_expr_matches(const struct st_expr *expr, const struct st_values *values);

#endif
