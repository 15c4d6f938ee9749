"""Finds weak checks: small edits to the solution that change what it does, and keep full marks.

`search` tries the edits, in the processes that `finder` starts. An edit counts only with an input
on which it differs: `variations` makes those, `domain` drops the unfair ones, and `behaviour`
compares the results.
"""
