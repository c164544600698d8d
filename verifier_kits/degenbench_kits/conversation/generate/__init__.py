"""Making a task: the persona first, and the history from it.

Start at `task`. `personas` draws habits, `facts` the people and what is true of the user,
`calendars` the week, and `history` the past messages.

A meeting with guests starts at `gathering`. `cast` has the people and their clocks, `diaries` fills
a `timetable` around `windows` and `commitments`, `links` ties facts to other people's, and `ledger`
spreads all that over threads.
"""
