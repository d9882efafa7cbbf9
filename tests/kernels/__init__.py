"""A small call of every kernel in the public API."""

from tests.kernels import of_bandits, of_loo, of_others

MODULES = of_bandits, of_loo, of_others

KERNELS = {name: call for module in MODULES for name, call in module.KERNELS.items()}

# These take long to compile, so their values are checked beside their references.
LARGE_KERNELS = {name: call for module in MODULES for name, call in module.LARGE_KERNELS.items()}

# The public names that take no traced value: drivers, which run in Python; results; and protocols.
NOT_KERNELS = {topic: names for module in MODULES for topic, names in module.NOT_KERNELS.items()}
