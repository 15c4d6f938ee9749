"""From runs and marks to grades: totals, late penalties, and whether a grade is final."""
