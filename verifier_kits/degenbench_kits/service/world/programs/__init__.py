"""The application and its start script. They run on the system's Python, without the SDK."""
