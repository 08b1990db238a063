"""The messages of wire version 1, named as in the published schema."""
