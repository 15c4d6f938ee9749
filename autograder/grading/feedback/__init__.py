"""Explains a failure: its hint, an example, and the student's cell and line.

A hint is decided in three steps:

1. The check gives its author's hint, or one of `checks.general_hints`.
2. `hint_from_wrong_answers` puts in its place that of a known wrong answer that behaves alike.
3. `hint_from_code` looks for a slip in the code, which replaces only a general hint, or none.

Where no known wrong answer explains it, `grading.repair` then looks for the faulty line.
"""
