"""Turns functions, classes and records into bytes, for another process or for a file.

`_keys`, `_scope` and `_stored_hashes` work with these modules. They are in the folder above, since
pickle files and checkpoints name them by their paths.
"""
