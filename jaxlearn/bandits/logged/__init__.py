"""Estimates of what a policy would lose, from a log that another policy wrote."""
