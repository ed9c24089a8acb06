"""Loops, plain and compiled, in folders by job. The files here choose, cache and run them."""
