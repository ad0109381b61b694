"""Measures Oarlock against the rival runtimes. The parity tests share its models and runtimes."""
