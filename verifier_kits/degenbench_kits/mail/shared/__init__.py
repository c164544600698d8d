"""What the parts of the kit exchange.

`files` names a task's files and gives their shapes. `contents` reads what a message says.
"""
