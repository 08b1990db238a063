"""Turns receipts, and what people type to find them, into the same terms."""
