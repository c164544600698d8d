"""Running a Harbor task as Harbor does, on Docker or podman."""
