"""Task sets for Harbor: writing them, and the programs that run in their containers.

A trial has three containers. The agent works in `main`, where `bridge` runs. The `sidecar` holds
the world and, once `main` has stopped, packs the run. The `verifier` gets only that pack.
"""
