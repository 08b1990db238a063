"""One module for each command; `printproxyctl.main` finds them by name."""
