"""The slides' figure of the Highway video's background."""
