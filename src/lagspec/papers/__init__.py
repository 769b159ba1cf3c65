"""The two papers: each figure's experiment, drawing and claims."""
