#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Starts many short processes, as a build or a boot does.
set -e
for file in /mnt/data/l[a-f]*.h; do
	# ARM moves a new stack by whole pages, so only the environment varies SP within one.
	FILLER=$(printf '%s%585s' "$FILLER" '')
	export FILLER
	size=$(/usr/bin/lua5.4 -e 'print(#io.read("a"))' <"$file")
	/usr/bin/dash -c "echo ${file##*/} $((size / 2))" | /usr/bin/dash -c 'read -r line'
	/usr/bin/dash -n /mnt/work/count.sh
done
