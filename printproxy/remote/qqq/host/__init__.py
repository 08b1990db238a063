"""A host that queues documents for connectors, on the legacy and the native base."""
