"""The layer for hardware-level tools, between the SDK and the kits. It exports nothing."""
