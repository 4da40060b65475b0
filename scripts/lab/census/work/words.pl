# SPDX-License-Identifier: GPL-2.0
# Indexes the words of the files that it is given, and prints the commonest.
use strict;

my (%count, %places);
while (my $line = <>) {
	$line =~ s{/\*.*?\*/}{}g;
	for my $word ($line =~ /([A-Za-z_]\w+)/g) {
		$count{lc $word}++;
		push @{$places{lc $word}}, sprintf '%s:%d', $ARGV, $.;
	}
}
printf "%6d %s %s\n", $count{$_}, $_, $places{$_}[0]
	for sort { $count{$b} <=> $count{$a} or $a cmp $b } keys %count;
