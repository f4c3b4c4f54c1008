"""Files and DataFrames in, features and spreadsheets out.

Import from the modules themselves: several load large libraries, and a command should pay only
for those it uses.
"""
