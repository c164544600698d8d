"""Trying wrong answers and harmless rewrites on anyone's checker."""
