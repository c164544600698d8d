"""Trying one example of a property on every kernel level, so that it is drawn only once."""

import degenbench_native as native


def assert_on_each_level(expected, function, *arguments):
    before = native.kernels()["level"]
    try:
        for level in native.levels():
            native.select_level(level)
            assert function(*arguments) == expected, level
    finally:
        native.select_level(before)
