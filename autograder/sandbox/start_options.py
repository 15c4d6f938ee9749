"""How a warm parent is to start. It imports little, since a command's own process needs no more."""

from typing import Literal

Protection = Literal["landlock", "user", "none"]
PYPLOT = "matplotlib.pyplot"

# A variable that it takes out of its environment.
NO_PLOTS = "AUTOGRADER_NO_PLOTS"  # only a branch is to load matplotlib
