"""Making a task: the persona first, and the history from it.

Start at `task`. `personas` draws habits, `facts` the people and what is true of the user,
`calendars` the week, and `history` the past messages.
"""
