"""From a classifier's scores to rankings, probabilities and labels."""
