"""A network receipt printer with personalities, for tests, the demo and people without one."""
