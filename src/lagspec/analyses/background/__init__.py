"""The background and foreground of a video, and their section of the page."""
