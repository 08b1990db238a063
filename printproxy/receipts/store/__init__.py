"""Receipts and drawer openings in SQLite, which the ledgers can always rebuild."""
