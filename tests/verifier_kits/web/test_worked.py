"""The answers to the worked questions, held against Chromium."""

import re

from support.worked import asked, last_line

ANCESTORS = """([source, words]) => {
    const body = new DOMParser().parseFromString(source, "text/html").body;
    const paths = {};
    const walk = (node, path) => node.childNodes.forEach(child => {
        for (const word of child.data?.match(/w\\d+/g) ?? []) paths[word] = path.join(">");
        walk(child, [...path, child.localName]);
    });
    walk(body, []);
    return words.map(word => paths[word]).join(", ");
}"""
SENT = "names => names.flatMap(name => new FormData(f).getAll(name)).join(', ')"


def test_chromium_agrees(page):
    for (block,), prompt, right in asked("web", "nesting", 30):
        words = re.findall(r"w\d+", last_line(prompt))
        assert page.evaluate(ANCESTORS, [block, words]) == right, prompt

    for (block,), prompt, right in asked("web", "form", 12):
        page.set_content(block)
        assert (
            page.evaluate(SENT, list(re.search("names (.) and (.)", prompt).groups())) == right
        ), prompt

    # Every request is answered here, so none reaches a network.
    response = {}
    page.route("**", lambda route: route.fulfill(**response))
    for (block,), prompt, right in asked("web", "encodings", 4):
        pages = {it[0]: it[1:] for it in re.findall(r"(.)  Content-Type: (.*)((?:\n .*)+)", block)}
        found = []
        for name in re.findall(r"\b[A-F]\b", last_line(prompt)):
            response["content_type"], response["body"] = pages[name]
            page.goto(f"https://shop.example/{name}")
            found.append(page.evaluate("document.characterSet"))
        assert ", ".join(found) == right, prompt
