"""omnisal's speed beside its peers. docs/speed.md describes the method and the rows."""
