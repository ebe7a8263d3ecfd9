"""Showing why: the terms of a chain's score, as numbers, words and pictures."""
