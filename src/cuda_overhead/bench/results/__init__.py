"""Result files and databases: reading, comparing and safely writing them."""
