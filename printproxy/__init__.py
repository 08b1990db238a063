"""The archiving proxy for receipt printers."""
