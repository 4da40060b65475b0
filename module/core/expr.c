// SPDX-License-Identifier: GPL-2.0
/*
 *	any	= all { "||" all }
 *	all	= term { "&&" term }
 *	term	= { "!" } ( "(" any ")" | FIELD OPERATOR VALUE )
 *
 * Each part compiles to a run of predicates that ends in one of two verdicts.  "&&" and "||"
 * lead one of those on to the next part, and "!" swaps them.  So the program only ever jumps
 * forwards, and needs no stack.
 */
#include <linux/err.h>
#include <linux/glob.h>
#include <linux/kernel.h>
#include <linux/parser.h>
#include <linux/string.h>
#include "expr.h"

enum { REJECT = 0xfffe, ACCEPT };

/* An operator comes before any that is its beginning. */
enum { EQUAL, UNEQUAL, AT_MOST, AT_LEAST, LESS, GREATER, ANY_BITS, GLOB, OPERATORS };

static const char operators[OPERATORS][3] = { "==", "!=", "<=", ">=", "<", ">", "&", "~" };

static int parse_any(struct st_expr *expr, struct st_scanner *scanner, unsigned int nesting);

void st_expr_init(struct st_expr *expr, void *memory, size_t len)
{
	*expr = (struct st_expr){
		.predicates = memory,
		.strings = memory + st_expr_size(len) - (len + 1),
	};
}

/* As in C, a number that has no more bits than the field takes on its type. */
static int set_number(struct st_predicate *predicate, const char *text)
{
	unsigned int spare = 64 - 8 * (predicate->field->width ?: predicate->field->size);
	u64 number;
	s64 high;

	if (*text == '-' ? kstrtos64(text, 0, (s64 *)&number) : kstrtou64(text, 0, &number))
		return -EINVAL;
	high = (s64)(number << spare) >> spare;
	if (number == high || number == number << spare >> spare)
		number = predicate->field->is_signed ? high : number << spare >> spare;
	predicate->number = number;
	return 0;
}

/* The value lies where the next string would. */
static int set_value(struct st_expr *expr, struct st_predicate *predicate, struct st_errmsg *msg)
{
	const struct st_field *field = predicate->field;

	expr->reads_record |= st_field_is_recorded(field);
	if (st_field_is_string(field)) {
		if (predicate->op > UNEQUAL && predicate->op != GLOB)
			return st_errorf(msg, -EINVAL, "%s is a string, and takes ==, != or ~",
					 field->name);
		predicate->string = expr->strings;
		expr->strings += strlen(expr->strings) + 1;
		return 0;
	}
	if (!st_field_is_number(field))
		return st_errorf(msg, -EINVAL, "%s is an array, which a filter cannot test",
				 field->name);
	if (predicate->op == GLOB)
		return st_errorf(msg, -EINVAL, "%s is a number, and ~ is for strings", field->name);
	if (set_number(predicate, expr->strings))
		return st_errorf(msg, -EINVAL, "%s is a number, and '%.64s' is none", field->name,
				 expr->strings);
	return 0;
}

static int parse_predicate(struct st_expr *expr, struct st_scanner *scanner)
{
	struct st_predicate predicate = { .next = { REJECT, ACCEPT } };
	int err;

	err = st_scan_field(scanner, &predicate.field);
	if (err)
		return err;
	/* "&&" is no test of bits. */
	if (strstarts(skip_spaces(scanner->next), "&&"))
		predicate.op = OPERATORS;
	while (predicate.op < OPERATORS && !st_scan(scanner, operators[predicate.op]))
		predicate.op++;
	if (predicate.op == OPERATORS)
		return st_scan_expected(scanner, "==, !=, <, <=, >, >=, & or ~");

	err = st_scan_value(scanner, expr->strings);
	if (!err && predicate.field)
		err = set_value(expr, &predicate, scanner->msg);
	if (!err)
		expr->predicates[expr->count++] = predicate;
	return err;
}

/* Among the predicates from @first on, let what led to @from lead to @to, and the reverse. */
static void redirect(struct st_expr *expr, unsigned int first, u16 from, u16 to)
{
	unsigned int i;

	for (i = 2 * first; i < 2 * expr->count; i++) {
		u16 *next = &expr->predicates[i / 2].next[i % 2];

		if (*next == from || *next == to)
			*next ^= from ^ to;
	}
}

static int parse_term(struct st_expr *expr, struct st_scanner *scanner, unsigned int nesting)
{
	unsigned int first = expr->count;
	bool negated = false;
	int err;

	while (st_scan(scanner, "!"))
		negated = !negated;
	if (!st_scan(scanner, "(")) {
		err = parse_predicate(expr, scanner);
	} else if (nesting == ST_MAX_NESTING) {
		err = st_errorf(scanner->msg, -E2BIG, "a filter's parentheses nest at most %d deep",
				ST_MAX_NESTING);
	} else {
		err = parse_any(expr, scanner, nesting + 1);
		if (!err && !st_scan(scanner, ")"))
			err = st_scan_expected(scanner, "&&, || or )");
	}
	if (negated)
		redirect(expr, first, ACCEPT, REJECT);
	return err;
}

static int parse_any(struct st_expr *expr, struct st_scanner *scanner, unsigned int nesting)
{
	unsigned int any = expr->count, all = any;
	int err;

	while (!(err = parse_term(expr, scanner, nesting))) {
		if (st_scan(scanner, "&&")) {
			redirect(expr, all, ACCEPT, expr->count);
		} else if (st_scan(scanner, "||")) {
			redirect(expr, any, REJECT, expr->count);
			all = expr->count;
		} else {
			break;
		}
	}
	return err;
}

int st_expr_parse(struct st_expr *expr, struct st_scanner *scanner)
{
	redirect(expr, 0, ACCEPT, expr->count);
	return parse_any(expr, scanner, 0);
}

/* Only the matcher that tracing brings with it knows [a-z]. */
static bool glob_matches(const char *glob, const char *text)
{
	return IS_ENABLED(CONFIG_GLOB) ? glob_match(glob, text) : match_wildcard(glob, text);
}

static noinline bool start_matches(const char *glob, const char *text, size_t len)
{
	char start[ST_MAX_STRING + 1];

	len = min(len, sizeof(start) - 1);
	memcpy(start, text, len);
	start[len] = '\0';
	return glob_matches(glob, start);
}

static bool string_holds(const struct st_predicate *predicate, const char *text, size_t size)
{
	const char *string = predicate->string;
	size_t len = strnlen(text, size);

	if (predicate->op == GLOB)
		return len < size ? glob_matches(string, text) : start_matches(string, text, len);
	return (!strncmp(string, text, len) && !string[len]) == (predicate->op == EQUAL);
}

static bool holds(const struct st_predicate *predicate, const struct st_values *values)
{
	const struct st_field *field = predicate->field;
	u64 left, right, sign;
	const void *bytes;
	size_t size;

	bytes = st_field_bytes(field, values, &size);
	if (!bytes)
		return false;
	if (st_field_is_string(field))
		return string_holds(predicate, bytes, size);

	left = st_load_number(bytes, size, field->is_signed);
	right = predicate->number;
	/* With this bit flipped, signed numbers are in the order of unsigned ones. */
	sign = (u64)field->is_signed << 63;
	switch (predicate->op) {
	case EQUAL:
		return left == right;
	case UNEQUAL:
		return left != right;
	case AT_MOST:
		return (left ^ sign) <= (right ^ sign);
	case AT_LEAST:
		return (left ^ sign) >= (right ^ sign);
	case LESS:
		return (left ^ sign) < (right ^ sign);
	case GREATER:
		return (left ^ sign) > (right ^ sign);
	default:
		return left & right;
	}
}

bool st_expr_matches(const struct st_expr *expr, const struct st_values *values)
{
	unsigned int at = 0;

	while (at < expr->count)
		at = expr->predicates[at].next[holds(&expr->predicates[at], values)];
	return at != REJECT;
}
