"""From whatever was given to `grade`, to one stored submission for each student."""
