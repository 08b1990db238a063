"""Watches the site from outside the relay's process: health, alerts, webhooks and metrics."""
