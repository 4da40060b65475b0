// SPDX-License-Identifier: GPL-2.0
/* One parser serves twice: for the syntax of a word, and then for each event that it matches. */
#include <linux/err.h>
#include <linux/kernel.h>
#include <linux/slab.h>
#include <linux/string.h>
#include "description.h"
#include "source.h"
#include "terms.h"

static int parse_filter(struct st_terms *terms, struct st_scanner *scanner)
{
	const char *word = scanner->start;
	int err;

	scanner->start = scanner->next;
	err = st_expr_parse(&terms->filter, scanner);
	if (!err && !strchr(",/", *skip_spaces(scanner->next)))
		err = st_scan_expected(scanner, "&&, ||, a comma or the closing /");
	scanner->start = word;
	terms->reads_record |= terms->filter.reads_record;
	return err;
}

static int parse_weight(struct st_terms *terms, struct st_scanner *scanner)
{
	const struct st_field **weight = &terms->shown.weight;
	int err = st_scan_field(scanner, weight);

	if (!*weight)
		return err;
	if (!st_field_is_number(*weight))
		return st_errorf(scanner->msg, -EINVAL, "%s is no number, so it cannot be a weight",
				 (*weight)->name);
	terms->reads_record |= st_field_is_recorded(*weight);
	return 0;
}

/* Keys are separated by '+', since a comma ends the term. */
static int parse_key(struct st_terms *terms, struct st_scanner *scanner)
{
	const struct st_field **key = terms->shown.keys, **other;
	int err;

	memset(terms->shown.keys, 0, sizeof(terms->shown.keys));
	do {
		if (key == terms->shown.keys + ST_MAX_KEYS)
			return st_errorf(scanner->msg, -E2BIG, "key takes at most %d fields",
					 ST_MAX_KEYS);
		err = st_scan_field(scanner, key);
		if (err)
			return err;
		for (other = terms->shown.keys; *key && other != key; other++)
			if (*other == *key)
				return st_errorf(scanner->msg, -EINVAL, "key has %s twice",
						 (*key)->name);
		terms->reads_record |= *key && st_field_is_recorded(*key);
		key++;
	} while (st_scan(scanner, "+"));
	return 0;
}

/* The digits lie for a moment where the filter's next string would. */
static int parse_period(struct st_terms *terms, struct st_scanner *scanner)
{
	char *text = terms->filter.strings;
	int err = st_scan_value(scanner, text);

	if (err)
		return err;
	err = kstrtouint(text, 10, &terms->period);
	if (!err && (!terms->period || terms->period > INT_MAX))
		err = -ERANGE;
	if (err)
		return st_errorf(scanner->msg, err,
				 "period takes a whole number from 1 to %d, not '%.32s'", INT_MAX,
				 text);
	return 0;
}

static int parse_fields(struct st_terms *terms, struct st_scanner *scanner)
{
	if (scanner->fields && scanner->fields->name) {
		terms->shown.fields = scanner->fields;
		terms->reads_record = true;
	}
	return 0;
}

static int parse_term(struct st_terms *terms, struct st_scanner *scanner)
{
	static const struct {
		const char *name;
		int (*parse)(struct st_terms *terms, struct st_scanner *scanner);
	} known[] = {
		{ "fields", parse_fields }, { "filter", parse_filter }, { "weight", parse_weight },
		{ "key", parse_key }, { "period", parse_period },
	};
	const char *name;
	size_t len = st_scan_name(scanner, &name);
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(known); i++) {
		if (strlen(known[i].name) != len || strncmp(known[i].name, name, len))
			continue;
		if (known[i].parse != parse_fields && !st_scan(scanner, "="))
			return st_scan_expected(scanner, "=");
		return known[i].parse(terms, scanner);
	}
	scanner->next = name;
	return st_scan_expected(scanner, "fields, filter=, weight=, key= or period=");
}

static int parse_terms(struct st_terms *terms, struct st_scanner *scanner)
{
	int err;

	st_scan(scanner, "/");
	if (!st_scan(scanner, "/")) {
		do {
			err = parse_term(terms, scanner);
			if (err)
				return err;
		} while (st_scan(scanner, ","));
		if (!st_scan(scanner, "/"))
			return st_scan_expected(scanner, "a comma or the closing /");
	}
	return *scanner->next ? st_scan_expected(scanner, "the word's end") : 0;
}

static struct st_terms *parse(struct st_scanner *scanner)
{
	size_t len = strlen(scanner->next), size = st_expr_size(len);
	struct st_terms *terms = kzalloc(sizeof(*terms) + size + len + 1, GFP_KERNEL);
	int err;

	if (!terms)
		return ERR_PTR(st_errorf(scanner->msg, -ENOMEM, "no memory for an event's terms"));
	st_expr_init(&terms->filter, terms->memory, len);
	terms->text = memcpy((void *)terms->memory + size, scanner->next, len);
	terms->fields = scanner->fields;
	err = parse_terms(terms, scanner);
	if (!err)
		return terms;
	kfree(terms);
	return ERR_PTR(err);
}

int st_terms_spell(const char *word, const char *text, char *spelling, struct st_errmsg *msg)
{
	struct st_scanner scanner = { .next = text, .start = word, .msg = msg };
	struct st_terms *terms;

	scanner.spelling = spelling;
	terms = parse(&scanner);
	if (IS_ERR(terms))
		return PTR_ERR(terms);
	kfree(terms);
	if (text - word + scanner.spelt > ST_MAX_WORD)
		return st_errorf(msg, -E2BIG,
				 "'%.32s...' is over %d bytes long with its odd bytes written as \\xNN",
				 word, ST_MAX_WORD);
	if (!strcmp(spelling, "//"))
		*spelling = '\0';
	return 0;
}

struct st_terms *st_terms_compile(const char *text, const struct st_event *event,
				  struct st_errmsg *msg)
{
	struct st_scanner scanner = { .next = text, .start = text, .msg = msg };
	unsigned int least = event->source->least_period;
	struct st_terms *terms;

	if (!event->source->fields && !event->source->describe)
		return ERR_PTR(st_errorf(msg, -EINVAL, "%s takes no terms", event->name));
	scanner.event = event->name;
	scanner.fields = st_event_fields(event);
	if (IS_ERR(scanner.fields))
		return ERR_PTR(st_errorf(msg, PTR_ERR(scanner.fields),
					 "cannot get the fields of %s (error %ld)", event->name,
					 PTR_ERR(scanner.fields)));
	terms = parse(&scanner);
	if (IS_ERR(terms) || !terms->period || terms->period >= least)
		return terms;
	kfree(terms);
	return ERR_PTR(st_errorf(msg, -ERANGE, "the period of %s is at least %u", event->name,
				 least));
}
