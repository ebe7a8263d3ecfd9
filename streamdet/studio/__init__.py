"""A local page on which to watch, record, label, train and correct."""
