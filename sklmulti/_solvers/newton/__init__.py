"""The sigmoid and the softmax, by Newton's method."""
