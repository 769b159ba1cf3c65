"""Our own figure: compressing the resting-state series of ADHD-200 themselves."""
