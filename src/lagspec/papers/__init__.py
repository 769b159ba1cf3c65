"""The two papers, with a folder for each figure or table.

In each folder, `experiment` computes the numbers, `drawing` plots them, and `claims` holds the caption and tests
what the paper says against the numbers. None of the three imports another, so restyling a figure or rewording a
caption reruns no simulation.
"""
