"""The wire: who gets the printer, and bytes in both directions. Nothing here decodes them."""
