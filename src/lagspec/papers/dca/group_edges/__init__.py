"""Our own table: lagged edges that the subjects of ADHD-200 share, and checks of their test."""
