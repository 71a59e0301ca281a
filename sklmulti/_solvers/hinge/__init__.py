"""The hinge loss with an L1 penalty, by proximal gradient."""
