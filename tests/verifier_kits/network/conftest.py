from support.networks import lab_tools  # noqa: F401
