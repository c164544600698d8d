"""Programs that are copied into the sandbox. They run on the system's Python, without the SDK."""
