"""The three solvers of the hinge. Each `.pxi` file is a part of one of them."""
