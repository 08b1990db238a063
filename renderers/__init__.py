"""ESC/POS bytes to commands, to a document, to text, PDF and PNG. Start at `renderers.job`."""
