"""Times every command and page of a term, in a small class and a large one."""
