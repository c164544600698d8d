"""Judging a program by what it does to Maildirs."""
