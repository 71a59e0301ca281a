"""Fast scikit-learn classifiers for many classes and labels."""

__version__ = "0.1.0"
