"""The definitions of the papers' tables, which `omnisal reproduce` reads from the installed package."""
