"""Masking, pseudonyms and sealing: the only package that decides what is PHI."""
