"""Our own figure: the self-tuned fit beside one that is told the true radii, which no user has."""
