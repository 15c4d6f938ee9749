"""The web application in which TAs review and mark."""
