"""The `lilo` command."""
