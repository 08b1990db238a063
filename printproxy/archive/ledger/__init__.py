"""One printer's signed records and the files that they name: writing, reading and following."""
