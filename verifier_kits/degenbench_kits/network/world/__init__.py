"""The live network, built in a lasting sandbox and watched from outside it.

`live` is the way in. `lab` builds and probes a network with the programs in `inside/`. `handles`
keeps it readable whatever a solver does, and `recorder` reads its packets through a `ring`.
`mesh` starts and tests the other kind of network.
"""
