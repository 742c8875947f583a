"""Churn and faults against a real control plane; docs/testing.md says what is checked."""
