/* SPDX-License-Identifier: GPL-2.0 */
/* The modules that came before us.  The notifier does not replay them, but sysfs lists them. */
#ifndef STACKTAP_LIB_MODULES_H
#define STACKTAP_LIB_MODULES_H

#include <linux/module.h>

typedef bool st_module_test_t(const struct module *mod, void *data);

/*
 * Find a module that is not going and that passes @test, which must not sleep.  The caller holds
 * a lock that its module notifier takes, so the module stays until that lock is dropped.
 */
struct module *st_find_module(st_module_test_t *test, void *data);

#endif
