"""What runs while the solver works: a watch for members that escape from their folder.

`sightings` chooses the names and logs where they appear, and `watch` follows inotify for it.
"""
