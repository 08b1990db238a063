"""The archiving proxy for receipt printers."""

VERSION = "0.1.0"
