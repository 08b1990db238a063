"""The web console. It holds no archive key and writes nothing to the archive."""
