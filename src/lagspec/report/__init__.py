"""What any page is made of: sections, templates, and tables as text."""
