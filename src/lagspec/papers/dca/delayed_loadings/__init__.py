"""Our own figure: the information loss on a model whose series follow the factors with delays."""
