"""Scoring a model on labelled videos, or cross-validating by group."""
