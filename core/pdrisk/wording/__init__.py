"""Findings, questions and figures as sentences. All of it is plain text."""
