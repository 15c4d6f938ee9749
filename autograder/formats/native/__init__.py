"""Our own format: a master notebook with pytest checks."""
