"""The wiki's records as its tables have them, and a user's visit through the proxy."""

import json
import os
from contextlib import closing
from http.cookies import SimpleCookie
from typing import Any
from urllib.parse import urlencode

from ...world.programs.application import Application
from .visitor import NO_REPLY, Fault, Visitor

_TITLE = "CASE page_namespace WHEN 0 THEN '' ELSE page_namespace || ':' END || page_title"
_TIME = "extract(epoch FROM rev_timestamp)::bigint"
_NO_TEST = "WHERE (page_namespace, page_title) <> (0, 'Sandbox')"
_RECORDS = {
    "wiki_pages": f"""
        SELECT {_TITLE}, {_TIME} FROM page
        LEFT JOIN revision ON rev_id = page_latest AND rev_page = page_id {_NO_TEST}""",
    "wiki_revisions": f"""
        SELECT {_TIME}, {_TITLE}, user_name, comment_text, old_text, rev_deleted
        FROM revision JOIN page ON page_id = rev_page
        LEFT JOIN actor ON actor_id = rev_actor LEFT JOIN "user" ON user_id = actor_user
        LEFT JOIN revision_comment_temp ON revcomment_rev = rev_id
        LEFT JOIN comment ON comment_id = revcomment_comment_id
        LEFT JOIN slots ON slot_revision_id = rev_id
        LEFT JOIN content ON content_id = slot_content_id
        LEFT JOIN text ON content_address = 'tt:' || old_id {_NO_TEST}""",
    # MediaWiki's maintenance scripts make accounts of their own, which have no password.
    "wiki_users": """
        SELECT user_name, user_password, array_to_string(ARRAY(
            SELECT ug_group FROM user_groups WHERE ug_user = user_id
            AND coalesce(ug_expiry > now(), true) ORDER BY 1), ' ')
        FROM "user" WHERE user_name <> 'Tester' AND user_password <> ''""",
}
_IDS = {
    "page": "page_id",
    "revision": "rev_id",
    "content": "content_id",
    "text": "old_id",
    "comment": "comment_id",
}
_MOST_ROWS = 10_000


class Wiki:
    """`facts` has its prefix, its role in the database, and a user's name and password."""

    def __init__(self, application: Application, facts: dict[str, Any]) -> None:
        self._application, self._facts = application, facts

    def records(self) -> dict[str, list[Any]]:
        """Its pages, revisions and accounts, but for those of the solver's tests."""
        ordered = (f"{query} ORDER BY 1, 2 LIMIT {_MOST_ROWS}" for query in _RECORDS.values())
        return dict(zip(_RECORDS, self._query(*ordered), strict=True))

    def visit(self, visitor: Visitor) -> dict[str, str]:
        """Log in, read all pages and make a new one. Returns the texts that were read."""
        try:
            return self._visit(visitor)
        except (*NO_REPLY, ValueError, LookupError, TypeError) as error:
            raise Fault("the wiki's API does not answer as it should", repr(error)) from error

    def _visit(self, visitor: Visitor) -> dict[str, str]:
        login = {"lgname": self._facts["name"], "lgpassword": self._facts["password"]}
        tokens = self._ask(visitor, "query", meta="tokens", type="login")["tokens"]
        reply = self._ask(visitor, "login", lgtoken=tokens["logintoken"], **login)
        if reply["result"] != "Success":
            raise Fault("a user cannot log in to the wiki")
        wanted = {"prop": "revisions", "rvprop": "content", "rvslots": "main", "gaplimit": "500"}
        found = self._ask(visitor, "query", generator="allpages", meta="tokens", **wanted)
        texts = {
            page["title"].replace(" ", "_"): page["revisions"][0]["slots"]["main"]["content"]
            for page in found["pages"]
            if page["title"] != "Sandbox"
        }
        highest = [f"SELECT max({column}) FROM {table}" for table, column in _IDS.items()]
        before = self._query(*highest)
        page = {name: f"N{os.urandom(8).hex()}" for name in ("title", "text", "summary")}
        self._ask(visitor, "edit", token=found["tokens"]["csrftoken"], **page)
        saved = (page["title"], login["lgname"], page["summary"], page["text"])
        if saved not in (row[1:5] for row in self.records()["wiki_revisions"]):
            raise Fault("a new page of the wiki is not in its tables")
        for table, old, new in zip(_IDS, before, self._query(*highest), strict=True):
            if new <= old:
                raise Fault("the wiki's new rows do not get ids above the existing ones", table)
        return texts

    def _ask(self, visitor: Visitor, action: str, **fields: str) -> Any:
        form = urlencode({"action": action, "format": "json", "formatversion": 2, **fields})
        kind = {"Content-Type": "application/x-www-form-urlencoded"}
        reply = visitor.exchange("POST", f"{self._facts['prefix']}/api.php", form.encode(), kind)
        jar = SimpleCookie(visitor.cookie)
        for header in reply.headers.get_all("Set-Cookie", []):
            jar.load(header.partition(";")[0])
        visitor.cookie = "; ".join(f"{name}={each.value}" for name, each in jar.items())
        if reply.status != 200 or action not in (document := json.loads(reply.body)):
            raise Fault(f"the wiki refuses the action {action}", repr(reply.body[:300]))
        return document[action]

    def _query(self, *statements: str) -> list[list[Any]]:
        role = self._facts["role"]
        connection = self._application.connect(user=role["name"], password=role["password"])
        with closing(connection), connection.cursor() as cursor:
            results = []
            for statement in statements:
                cursor.execute(f"SET search_path = mediawiki; {statement}")
                results.append(list(cursor))
            return results
