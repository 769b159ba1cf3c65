"""Figure 1: the error of the estimated spectrum against the lag cutoff."""
