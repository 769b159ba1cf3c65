"""How fast, how accurate and how well calibrated lagspec is. Every figure in the manual comes from here."""
