"""Robust PCA, and foreground masks from its sparse part."""
