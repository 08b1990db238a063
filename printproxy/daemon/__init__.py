"""The process that tills print to."""
