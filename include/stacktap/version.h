/* SPDX-License-Identifier: GPL-2.0 */
#ifndef STACKTAP_VERSION_H
#define STACKTAP_VERSION_H

#define ST_VERSION	"0.2.0"

#endif
