"""Result files: their contents, and reading and writing them."""
