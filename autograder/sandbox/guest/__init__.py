"""The only code that runs beside a student's. It knows no check, solution or score."""
