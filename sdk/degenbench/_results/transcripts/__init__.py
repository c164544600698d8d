"""One run from its instruction to its checks, for `show` and `diff`."""
