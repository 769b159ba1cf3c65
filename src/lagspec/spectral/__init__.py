"""Dynamic principal components: the spectrum, its sparse leading subspaces, and the filters that they give."""
