"""Figures 2 and 3: the subspace distance and the information loss, which come from the same fits."""
