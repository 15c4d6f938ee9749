"""The grader's side of the sandbox. It trusts nothing that comes out."""
