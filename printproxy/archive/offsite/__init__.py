"""The off-site copy: an append-only series of packs and signed checkpoints in an S3 bucket."""
