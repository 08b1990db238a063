"""What install.sh runs: check, switch to a release, roll back, uninstall."""
