/* SPDX-License-Identifier: GPL-2.0 */
/* Settings as text: the table of them, and their parsers. */
#ifndef STACKTAP_DEBUGFS_SETTINGS_H
#define STACKTAP_DEBUGFS_SETTINGS_H

#include "core/scanner.h"
#include "core/settings.h"

/* A setting that takes any number of words.  All zeroes are its empty value. */
struct st_list_type {
	int (*add)(void *value, const char *word, struct st_errmsg *msg);
	bool (*may_grow)(const char *word);	/* into a valid one; NULL if none can */
	void (*show)(const void *value, struct seq_file *seq);
	bool has_terms;		/* so a word goes on from one slash to the next */
	bool is_filter;		/* "*" empties it, and it must be given a word */
};

extern const struct st_list_type st_event_list, st_pid_list, st_tid_list;
extern const struct st_list_type st_comm_list, st_cpu_list;

/* A list, or one of @modes, or else a number from @min to @max.  A @max of 1 makes a switch. */
struct st_setting {
	const char *name;
	size_t offset;
	size_t size;
	const char *initial;
	char **parameter;
	const struct st_list_type *list;
	const struct st_mode *const *modes;	/* ends in NULL */
	unsigned int min;
	unsigned int max;
};

/* This ends in NULL. */
extern const struct st_setting *const st_setting_table[];

static inline void *st_value(const struct st_setting *setting, struct st_settings *in)
{
	return (char *)in + setting->offset;
}

/* A list is read as it arrives, so a word may span two pieces of text. */
struct st_word {
	unsigned int finished;	/* words before this one */
	bool everything;	/* one of them was a filter's "*" */
	unsigned int slashes;	/* outside quotes */
	char quote;		/* that is open; or NUL */
	char last;		/* that was no space */
	size_t len;
	char text[ST_MAX_WORD + 1];
};

/* The rest may sleep, and needs no lock. */

/* Return @text without the space and the byte order mark around it; or NULL if it is UTF-16. */
char *st_strip(char *text, size_t len);

/* Parse a setting that is no list.  @text ends in a NUL, which @len leaves out. */
int st_parse_scalar(const struct st_setting *setting, char *text, size_t len, void *value,
		    struct st_errmsg *msg);

/* Add the word that @word holds to the list @value. */
int st_add_word(const struct st_setting *setting, const struct st_word *word, void *value,
		struct st_errmsg *msg);

/* Add the whole words of @text to the list @value, and leave the unfinished one in @word. */
int st_parse_words(const struct st_setting *setting, const char *text, size_t len,
		   struct st_word *word, void *value, struct st_errmsg *msg);

/* Give @settings, which are all zeroes, their defaults. */
int st_parse_defaults(struct st_settings *settings, struct st_errmsg *msg);

/* Change @settings as the module's parameters say. */
int st_parse_parameters(struct st_settings *settings, struct st_errmsg *msg);

/* List the defaults, in an order in which they can always be written. */
int st_defaults_show(struct seq_file *seq);

#endif
