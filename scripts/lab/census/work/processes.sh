#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Starts many short processes, as a build or a boot does.
set -e
for file in /mnt/data/l[a-d]*.h; do
	size=$(/usr/bin/getconf PAGESIZE)
	/usr/bin/iconv -f latin1 -t utf-16 "$file" | /usr/bin/iconv -f utf-16 -t utf-8
	/usr/bin/dash -c "echo ${file##*/} $((size / 2))"
done
