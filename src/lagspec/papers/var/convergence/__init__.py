"""The slides' two convergence figures: PGD on a low-rank matrix, and AltPGD on a sparse plus low-rank one."""
