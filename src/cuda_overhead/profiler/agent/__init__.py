"""What runs in the user's interpreter. It is loaded under another name, without our package."""
