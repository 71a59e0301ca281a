"""One linear model per label: the hinge, the sigmoid and the softmax."""
