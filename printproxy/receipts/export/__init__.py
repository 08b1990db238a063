"""Writes a period's receipts as a signed zip."""
