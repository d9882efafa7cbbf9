"""A function for one seed as a list of operations, independent of the version of JAX."""
