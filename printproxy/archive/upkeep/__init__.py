"""Checking the archive, acknowledging damage, and deleting what is old."""
