/* SPDX-License-Identifier: GPL-2.0 */
/* The board as the capture has described it so far: threads, mappings and kernel symbols. */
#ifndef REPORT_BOARD_H
#define REPORT_BOARD_H

#include "report.h"
#include "spans.h"

/* Start again, for another capture. */
void st_forget_board(void);

void st_name_thread(s32 tid, const char *comm);
const char *st_thread_name(s32 tid);

/* A process starts with no mappings, not with its parent's. */
void st_start_thread(s32 pid, s32 tid, s32 parent_tid);

/* Spans of struct st_file. */
struct st_spans *st_get_mappings(s32 pid);

void st_add_kernel_symbol(u64 low, u64 high, const char *name);
void st_remove_kernel_symbol(u64 low, u64 high);
size_t st_count_kernel_symbols(void);
struct st_frame st_name_kernel_frame(u64 address);

const struct st_place *st_get_kernel_place(const char *function, const char *object);
const struct st_place *st_get_marker(const char *name);
/* The address that stands for @marker in the capture's call chains; or 0. */
u64 st_marker_address(const struct st_place *marker);
const struct st_place *st_get_unmapped_place(void);

#endif
