#!/bin/sh
# Prints the build id of its argument, which depends on every module that the toolchain loads.
set -eu
lib=${0%/*}/../lib
loaded=' '
marks=

need() {
  for module; do
    case $loaded in *" $module "*) continue ;; esac
    loaded="$loaded$module "
    . "$lib/$module/module.sh"
  done
}

need "${0##*/}"
{ printf '%s\n' $marks | LC_ALL=C sort; printf '%s\n' "${1?give one word}"; } | sha256sum | cut -c -16
