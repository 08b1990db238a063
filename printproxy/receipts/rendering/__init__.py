"""Renders archived jobs to text and PDF, in other processes, fed from the ledger."""
