"""The counterpart with whom the solver chats.

Start at `server`. `counterpart` is the state machine behind it, and `scheduling` says which starts
fit. `listener` decides whether a text tells its action, with `details` to find days and times in
it. `values` and `numerals` read the value in an answer.
"""
