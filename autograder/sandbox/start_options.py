"""Variables that a warm parent takes out of its environment, as it warms up before any message."""

COLD_PLOTS = "AUTOGRADER_COLD_PLOTS"  # too few figures will be drawn to repay warming for them
