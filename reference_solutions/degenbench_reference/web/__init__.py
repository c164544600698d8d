"""The oracle of the `web` family."""

from degenbench.kit import Oracle
from degenbench_reference.web.capped import sweep
from degenbench_reference.web.client import ScrapeError
from degenbench_reference.web.crawl import Scraped, scrape
from degenbench_reference.web.solve import solve

__all__ = ["ORACLE", "ScrapeError", "Scraped", "scrape", "sweep"]

ORACLE = Oracle(solve=solve, version=1)
