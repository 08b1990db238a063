"""Proof for people who hold no secret: signed checkpoints and exports, and key rotation."""
