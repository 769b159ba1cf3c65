"""The paper of Lu, Chen, Zhu, Han and Liu on sparse dynamic PCA."""
