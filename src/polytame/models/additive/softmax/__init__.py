"""What over two classes need: one joint fit, and shapes between classes."""
