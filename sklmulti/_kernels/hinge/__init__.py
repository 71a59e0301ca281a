"""The solver of one label's hinge problem; `solver` is the way in."""
