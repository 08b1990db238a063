"""The daemon's unix socket, for local programs: ask how it is doing, or print through it."""
