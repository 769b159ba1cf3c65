"""The paper of Lu, Chen, Zhu, Han and Liu on sparse dynamic PCA, which they call DCA.

The experiments keep the paper's letters, as the config does: d series, T rows, q factors, and s series that load
on the factors.
"""
