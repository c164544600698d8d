"""`evaluate`: a job of many attempts, from its plan to its report.

`job` writes the `plan` and spreads the work, and `attempt` makes one run. The solver is a model in
one of the `protocols`, an agent `program` that reaches its model through the `relay`, or a
function. All calls to a model go through `client`.
"""
