"""One file for each method. Models take and return arrays, and know no database.

`component` says what every fitted part declares, and `model` what a list model adds to that.
"""
