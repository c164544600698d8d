#!/bin/bash
# Harbor brings this folder in when the step starts, so no image holds a later step's input.
set -eu
cd "$(dirname "$0")"
rm -rf input
mkdir input
tar --extract --no-same-owner --file {{input}} --directory input
rm {{input}} setup.sh
