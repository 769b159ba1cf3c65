"""Reading and fetching data."""
