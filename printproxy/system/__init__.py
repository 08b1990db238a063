"""What any part may need of the machine: disk, locks, sockets, workers, time and the terminal."""
