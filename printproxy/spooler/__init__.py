"""DELIVERY_MODE=store_forward: accept and archive each whole job, then send them in order."""
