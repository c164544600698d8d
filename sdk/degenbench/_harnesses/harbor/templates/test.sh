#!/bin/sh
exec /opt/degenbench/bin/python -I -m degenbench._harnesses.harbor.verifier {{reward}}
