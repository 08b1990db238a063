"""One module for each `printproxy-remote` command."""
