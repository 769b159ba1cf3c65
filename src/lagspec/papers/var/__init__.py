"""The slides of Lv, Cui and Liu on structured vector autoregressions.

The experiments keep the slides' letters, as the config does: d series and n rows. PGD is projected gradient descent
on one structured matrix, and AltPGD is the same on a sum of two.
"""
