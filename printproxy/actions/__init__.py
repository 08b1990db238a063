"""What people do to a site, for the command line and the console alike."""
