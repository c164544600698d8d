"""The `degenbench` command."""
