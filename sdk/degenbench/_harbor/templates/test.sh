#!/bin/sh
exec /opt/degenbench/bin/python -I -m degenbench._harbor.verifier
