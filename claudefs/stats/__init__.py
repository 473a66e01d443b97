"""Figures about sessions: tokens, cost, and what was done."""
