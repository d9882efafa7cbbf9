"""The command `jaxlearn evaluate`."""


def evaluate() -> None:
    """To be written."""
