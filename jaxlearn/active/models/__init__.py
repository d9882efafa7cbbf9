"""Active learning with a fitted classifier, for tables that no simple class of hypotheses fits."""
