"""The slides' two tables: PGD and AltPGD with the true radii, against FNSL."""
