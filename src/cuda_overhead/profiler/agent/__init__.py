"""What runs in each of the program's interpreters. It is loaded under another name, on its own."""
