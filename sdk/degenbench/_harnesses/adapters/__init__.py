"""What the adapters to other harnesses share. Nothing here imports a harness."""
