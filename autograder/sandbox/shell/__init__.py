"""IPython as grading runs it: in the sandbox, and in a student's export."""
