"""Recognises the text in receipts that arrive as pixels."""
