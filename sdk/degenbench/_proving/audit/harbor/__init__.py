"""Auditing unedited Harbor tasks in their own containers."""
