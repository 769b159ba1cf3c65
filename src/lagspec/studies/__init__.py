"""What the workflow computes, as tidy tables."""
