"""Worked questions on what a browser makes of misnested tags, of charset labels, and of forms."""

from itertools import combinations

from degenbench.kit import Puzzle, Question, Stream, fenced, worked_questions
from degenbench_kits.web.questions.parsing import FORMATTING, Body

_TAGS = (*FORMATTING, *FORMATTING, "span", "div", "p", "li", "ul", "h1", "h2", "button", "table")
_ENCODINGS = {
    "windows-1252": "ascii cp819 iso88591 x-cp1252",
    "windows-1254": "latin5 iso-8859-9 iso_8859-9",
    "windows-874": "tis-620 iso8859-11 dos-874",
    "ISO-8859-10": "latin6 iso885910",
    "ISO-8859-13": "iso8859-13 iso885913",
    "ISO-8859-15": "l9 iso_8859-15 csisolatin9",
    "ISO-8859-8": "hebrew visual iso-8859-8-e",
    "KOI8-R": "koi koi8 koi8_r",
    "IBM866": "866 cp866",
    "macintosh": "mac x-mac-roman",
    "x-mac-cyrillic": "x-mac-ukrainian",
    "GBK": "gb2312 gb_2312 chinese",
    "Big5": "big5-hkscs cn-big5 x-x-big5",
    "Shift_JIS": "ms932 shift-jis windows-31j",
    "EUC-KR": "windows-949 ksc5601 ksc_5601",
    "UTF-8": "utf8 unicode-1-1-utf-8",
}
_LABELS = {label: name for name, labels in _ENCODINGS.items() for label in labels.split()}
# A `meta` that could be read as ASCII cannot mean these.
_IN_META = {"utf-16": "UTF-8", "utf-16be": "UTF-8", "x-user-defined": "windows-1252"}
# Other software knows these, but the Encoding Standard does not.
_NO_LABELS = """
    latin-1 latin7 latin8 latin9 l7 l8 l10 cp437 cp850 cp874 cp932 cp936 cp949 cp950 ms936 ms949
    ms874 windows-932 windows-936 windows-950 eucjp euc_jp euckr euc-cn koi8r koi8_u macroman
    mac-cyrillic iso8859-16 iso885916 iso_8859-10 iso_8859-11 iso_8859-13 iso_8859-14 tis620 utf-7
    x-big5 ks_c_5601 iso-ir-203 iso-ir-199 cskoi8u csgbk
"""
# Controls, and which of their numbers they send.
_CONTROLS = {
    "<select @><option disabled>{0}<option hidden>{1}<option>{2}</select>": [1],
    "<select @><option disabled selected>{0}<option>{1}</select>": [],
    "<select @ size=2><option>{0}<option>{1}</select>": [],
    "<select @ size=1><option selected>{0}<option selected label={1}>{2}</select>": [2],
    "<select @><optgroup disabled><option>{0}</optgroup><option>{1}</select>": [1],
    "<select @ multiple><option selected>{0}<option selected disabled>{1}</select>": [0],
    "<input @ value={0} value={1} readonly>": [0],
    "<input @ type=checkbox value={0} checked=false>": [0],
    "<input @ type=datetime value={0} hidden>": [0],
    "<input @ type=button value={0}>": [],
    '<input @ value={0} form="">': [],
    "<textarea @ value={0}>{1}</textarea>": [1],
    "<output @>{0}</output>": [],
}
# What may stand round a control, and whether that is still sent.
_SURROUNDINGS = {
    "{}": True,
    "<fieldset disabled><p></p><legend>{}</legend></fieldset>": True,
    "<fieldset disabled><legend></legend><legend>{}</legend></fieldset>": False,
    "<fieldset disabled><div><legend>{}</legend></div></fieldset>": False,
    "<fieldset disabled><fieldset><legend>{}</legend></fieldset></fieldset>": False,
    "<fieldset form=other>{}</fieldset>": True,
    "<div disabled inert>{}</div>": True,
    "<object>{}</object>": True,
    "<noscript>{}</noscript>": False,
    "<iframe/>{}</iframe>": False,
    "<svg><desc>{}</desc></svg>": True,
    "<svg><g>{}</g></svg>": False,
    "<!--->{}-->": True,
    "<![CDATA[>{}]]>": True,
    "<script><!--<script></script>{}</script>": False,
}


def questions(stream: Stream) -> list[Question]:
    """The same number of each kind."""
    return worked_questions(stream, _nesting, _encodings, _form)


def _nesting(stream: Stream) -> Puzzle:
    tokens, words, unclosed = list[str](), list[str](), list[str]()
    for step in range(40):
        if step > 7 and unclosed and stream.chance(0.45):
            tokens.append(f"</{unclosed.pop(stream.between(0, len(unclosed) - 1))}>")
        else:
            unclosed.append(stream.choice(_TAGS + ("td",) * 6 * ("table" in unclosed)))
            tokens.append(f"<{unclosed[-1]}>")
        if step % 4 == 3:
            words.append(f"w{len(words) + 1}")
            tokens.append(words[-1])
    body = Body(tokens)
    paths = {word: " ".join(body.ancestors(word)).replace(" ", ">") for word in words[2:]}
    page = fenced(["<!doctype html><body>" + "".join(tokens)])
    return f"A browser parses this page by the HTML standard:{page}", {
        f"Which elements enclose {a}, {b} and {c} in the finished DOM? For each, list those inside "
        "the body from the outermost on, as in `div>b, p, p>i>a`.": ", ".join(
            paths[word] for word in (a, b, c)
        )
        for a, b, c in combinations(filter(paths.get, paths), 3)
        if body.adoptions > 3 and c == words[-1]
    }


def _encodings(stream: Stream) -> Puzzle:
    def label(known: dict[str, str]) -> str:
        return stream.choice(list(known) if stream.chance(0.35) else _NO_LABELS.split())

    lines, names = list[str](), dict[str, str]()
    for page in "ABCDEF":
        sent, in_meta = label(_LABELS), _LABELS | _IN_META
        lines += [f"{page}  Content-Type: text/html; charset={sent}"]
        found = [_LABELS.get(sent)]
        for _ in range(2):
            given = label(in_meta)
            form, is_read = stream.choice(
                (
                    ("<meta charset={}>", True),
                    ('<meta charset=" {} ">', True),
                    ('<meta content="charset={}" http-equiv=content-type>', True),
                    ('<meta name=content-type content="text/html; charset={}">', False),
                )
            )
            lines.append("   " + form.format(given))
            found += [in_meta.get(given)] * is_read
        lines.append(f"   <meta charset={(given := stream.choice(list(in_meta)))}>")
        names[page] = next(filter(None, found), in_meta[given])
    text = (
        "Six pages come with these headers, and begin with these tags and no byte order mark. A "
        f"browser follows WHATWG's HTML and Encoding standards.{fenced(lines)}"
    )
    return text, {
        f"What is `document.characterSet` in pages {', '.join(asked)}? Give the names, with "
        "commas between.": ", ".join(names[page] for page in asked)
        for asked in combinations(names, 5)
    }


def _slider(stream: Stream) -> tuple[str, int]:
    """A range control, and its value once that is sanitized."""
    low, step = stream.between(1, 9), stream.choice((4, 6, 10))
    high, value = low + 2 * stream.between(10, 30), stream.between(10, 90)
    given = stream.choice((f"min={low}", f"min={low} value={value}", f"value={value}"))
    wanted = value if "value" in given else (low + high) // 2
    # Without a minimum, the steps are counted from the value as written.
    allowed = range(low if "min" in given else value % step, high + 1, step)
    nearest = min(reversed(allowed), key=lambda each: abs(each - wanted))
    return f"<input @ type=range max={high} step={step} {given}>", nearest


def _form(stream: Stream) -> Puzzle:
    numbers, lines = iter(stream.sample(range(100, 1000), 72)), list[str]()
    sent: dict[str, list[int]] = {name: [] for name in "abcd"}
    for name in stream.shuffled("abcd" * 5):
        control, values = stream.choice(list(_CONTROLS)), [next(numbers) for _ in range(3)]
        control, values = control.format(*values), [values[n] for n in _CONTROLS[control]]
        if stream.chance(0.3):
            control, value = _slider(stream)
            values = [value]
        around = stream.choice(list(_SURROUNDINGS)) if stream.chance(0.7) else "{}"
        lines.append(around.format(control.replace("@", f"name={name}")))
        sent[name] += values * _SURROUNDINGS[around]
    page = fenced(["<!doctype html><form id=f>", *lines, "</form>"])
    return f"A browser with scripting on loads this page, and nobody touches it:{page}", {
        f"By the HTML standard, which values does `f.submit()` send under the names {a} and {b}? "
        f"Give those of {a} in their order, then those of {b}, with commas between.": ", ".join(
            map(str, sent[a] + sent[b])
        )
        for a, b in combinations(sent, 2)
        if len(sent[a] + sent[b]) > 2
    }
