"""Ridge fits that keep the design sparse. They run on the host, in float64, on SciPy's products."""
