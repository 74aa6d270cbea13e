"""The designs that find the effective length with few cells. docs/search.md gives the method."""
