"""A diagnostician made of rules, for use with no model."""
