#!/bin/sh
# What was done to each image here, in the folder where its driver had mounted it. See README.md.
set -eu
cd "$1"

# Each file counts upwards from a number of its own.
numbers() { seq "$1" 9999999 | head -c "$2"; }
write() { numbers "$2" "$3" >"$1"; sync "$1"; }

mkdir DCIM old old/deep
write "kept für später.txt" 1000000 9000
write tiny.txt 1100000 40
write "DCIM/deleted picture with a long name.jpg" 1200000 70000
write old/deep/letter.txt 1300000 5000
write draft.txt 1400000 6000

# Written by turns, these end up in many pieces.
for piece in 0 1 2 3 4 5 6 7 8 9; do
  numbers "2${piece}00000" 8192 >>DCIM/kept.mov
  sync DCIM/kept.mov
  numbers "3${piece}00000" 8192 >>DCIM/deleted.mov
  sync DCIM/deleted.mov
done

mv draft.txt final.txt
sync .
rm -r "DCIM/deleted picture with a long name.jpg" DCIM/deleted.mov old final.txt
sync .
