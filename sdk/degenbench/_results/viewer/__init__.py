"""The one page behind `report --html`, `show --html` and `diff --html`."""
