"""The passes of Newton's method for the sigmoid and the softmax."""
