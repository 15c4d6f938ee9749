"""Which submissions are more alike than the rest of the class explains. No code is run."""
