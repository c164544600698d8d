"""What the parts of the kit exchange.

`files` names a task's files and gives their shapes, and `turns` those of the chat. `phrases` holds
the wording, `voice` writes it with somebody's habits, and `masking` hides what a text is about.
"""
