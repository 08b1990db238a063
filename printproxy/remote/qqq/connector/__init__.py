"""The connector: it dials out to a host, claims jobs, prints each at most once, and reports."""
