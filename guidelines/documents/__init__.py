"""The documents that a site adds: reading them, cutting them into passages and searching those."""
