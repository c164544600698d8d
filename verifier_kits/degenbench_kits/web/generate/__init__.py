"""Making a task: the records first, and the site from them.

Start at `task`. `goods` invents the items, and `catalogue` spreads them over pages, each with a
`style`. `links` gives the pages their addresses, and `pages` fills in the `templates`. `traps` then
works out which mistakes this site would expose. `search` makes the other kind of site.
"""
