"""All that is derived from the archive: copies, the receipt store, search and exports."""
