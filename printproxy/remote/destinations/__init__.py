"""Where a remote job can print: a route, or a CUPS queue."""
