"""What grading writes: grades.csv, the staff overview, and each student's files."""
