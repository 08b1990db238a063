"""Putting a site in place: the installer, its network addresses, and tests on site."""
