"""What needs privileges: a virtual address for each printer, and the firewall table."""
