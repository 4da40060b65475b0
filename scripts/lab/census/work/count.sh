#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Counts the words of files with nothing but the shell, in a subshell for each file.
set -f
count() {
	total=0
	while read -r line; do
		for word in $line; do
			case $word in
			[a-z]*) total=$((total + ${#word})) ;;
			esac
		done
	done
	echo "$total"
}

for file do
	echo "$file: $(count <"$file")"
done
