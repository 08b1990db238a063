"""The QQQ Print Protocol: its messages, a connector for the site, and a host to queue jobs."""
