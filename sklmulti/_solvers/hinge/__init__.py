"""The hinge loss with L1 and L2 penalties."""
