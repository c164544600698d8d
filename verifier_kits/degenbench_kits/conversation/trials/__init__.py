"""The trial answers with which `validate` tests the checker.

`answers` lists them, and varies the actions. `wordings` varies only the texts. `guests` adds those
for a meeting with guests.
"""
