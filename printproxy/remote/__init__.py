"""Remote printing: jobs that arrive over an outbound connection, printed at most once."""
