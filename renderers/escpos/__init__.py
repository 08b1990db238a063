"""The interpreter: frames ESC/POS commands and lays out what they print."""
