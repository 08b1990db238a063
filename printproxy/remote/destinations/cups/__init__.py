"""CUPS queues as destinations."""
