"""The wire: who gets the printer, and bytes in both directions. None is changed."""
