#!/bin/bash
set -eu
runtime=$(mktemp -d)
tar --extract --file "$(dirname "$0")/runtime.tar.gz" --directory "$runtime"
{{python}} -m venv --without-pip "$runtime"
exec "$runtime/bin/python" -I -m degenbench._harnesses.harbor.solution {{family}}
