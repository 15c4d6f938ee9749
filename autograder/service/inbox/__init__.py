"""What stands behind the course server's pages. It runs in a process of its own."""
