#!/bin/sh
# Usage: sh build.sh SOURCE.c OUTPUT.elf FUNCTION [OPTION...]
# Builds a PPU executable whose entry is FUNCTION. The 970 has nothing that the PPU lacks.
here=$(dirname "$0") source=$1 output=$2 entry=$3
shift 3
exec powerpc64-linux-gnu-gcc -std=gnu17 -O1 -mcpu=970 -mno-altivec -mtraceback=no \
  -ffreestanding -fno-pie -fno-ident -fno-jump-tables -fno-strict-aliasing -fwrapv \
  -fno-stack-protector -fno-asynchronous-unwind-tables \
  -nostdinc -iwithprefix include -isystem "$here" -D_LIBC_LIMITS_H_ \
  -static -nostdlib -T "$here/link.ld" -Wl,--build-id=none,--gc-sections,-e,"$entry" \
  "$@" -o "$output" "$source" "$here/string.s" -lgcc
