"""Jobs on their way into the ledger."""
