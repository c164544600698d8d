#!/bin/sh
# Prints the settings with which @NAME@ runs, or with "report" the template of its reports.
# Its records are in /var/lib/@NAME@/*.table, one a line and in any order:
# @COLUMNS@
export LC_ALL=C
root=${0%/*}/../..
[ "$1" != report ] || exec cat "$root/@TEMPLATE@"
@BUILT_IN@
for file in "$root/@CONFFILE@" "$root/etc/@NAME@/conf.d"/*.conf; do
  [ -f "$file" ] || continue
  while IFS=' =' read -r key value rest || [ "$key" ]; do
    case $key in @KEYS@) eval "$key=\$value" ;; esac
  done <"$file"
done
printf '%s\n' @PRINTED@
