"""From a task and a solver to a stored run: the world, the episode, verifying and recording."""
