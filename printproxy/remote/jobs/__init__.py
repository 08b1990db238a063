"""A remote job, and the journal that lets it print at most once."""
