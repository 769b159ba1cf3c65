"""lagspec timed beside its peers, which come with the dependency group `peers`.

A race is a function that takes the settings of one case, makes its data, and returns the `Contender`s to time.
"""
