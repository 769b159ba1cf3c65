"""lagspec timed beside its peers. The peers come with the dependency group `peers`."""
