"""Measures on site what no emulator can: the real printers, disk, clock and tills."""
