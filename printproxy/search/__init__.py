"""Finds receipts by their words, through an index that the ledgers can always rebuild."""
