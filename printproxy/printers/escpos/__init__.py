"""What the relay knows of ESC/POS: cuts, modes, requests and their answers."""
