"""How a warm parent is to start. It imports little, since a command's own process needs no more."""

from typing import Literal

Protection = Literal["landlock", "user", "none"]

# Variables that it takes out of its environment, as it warms up before any message.
NO_PLOTS = "AUTOGRADER_NO_PLOTS"  # only a branch is to load matplotlib
COLD_PLOTS = "AUTOGRADER_COLD_PLOTS"  # too few figures will be drawn to repay warming for them
