"""The checker's half inside the sandbox. It runs on the system's Python, without the SDK.

`probe` has the steps, and `visitor` is its HTTP client. `exposure` finds what nginx could give away
in the configuration that `proxy_settings` reads. `wiki` reads and uses the wiki.
"""
