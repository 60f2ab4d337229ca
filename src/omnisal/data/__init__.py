"""Data sets and DataModules."""
