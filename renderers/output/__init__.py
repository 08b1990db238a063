"""The outputs. Each reads the same `Document`."""
