"""The process in which one variant runs.

A framework may have its own interpreter, so this package needs nothing but NumPy.
"""
