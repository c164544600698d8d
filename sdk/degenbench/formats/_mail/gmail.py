"""The flags that Takeout's X-Gmail-Labels stand for. It writes them in the account's language."""

import re
from collections.abc import Iterable
from dataclasses import dataclass

from degenbench.formats._mail.mime import decode_words

_LABEL = re.compile(r'\s*(?:"((?:[^"\\]|\\.)*)"|([^,]+))')
_TELLING = ("unread", "opened", "other")
_COLUMNS = (*_TELLING, "F", "D", "T")
# A language to a line. Commas part the spellings in a column.
_TABLE = """
Unread|Opened|Inbox,Sent,Archived|Starred|Draft,Drafts|Trash
Ungelesen|Geöffnet|Posteingang|Markiert|Entwurf,Entwürfe|Papierkorb
Non lus,Non lu|Ouvert|Boîte de réception|Favoris,Suivis,Messages suivis|Brouillon,Brouillons|Corbeille
No leídos,No leído|Abierto,Abiertos|Recibidos|Destacados,Destacado|Borrador,Borradores|Papelera
Não lida,Não lidas,Não lido,Não lidos|Aberto,Aberta|Caixa de entrada|Com estrela|Rascunho,Rascunhos|Lixeira,Lixo
Da leggere,Non letti,Non letto|Aperto,Aperti|Posta in arrivo|Speciali|Bozza,Bozze|Cestino
Ongelezen|Geopend|Postvak IN|Met ster|Concept,Concepten|Prullenbak
Olästa,Oläst|Öppnade,Öppnat|Inkorgen|Stjärnmärkta,Stjärnmärkt|Utkast|Papperskorgen
Nieprzeczytane|Otwarte|Odebrane|Oznaczone gwiazdką|Wersje robocze|Kosz
Nepřečtené|Otevřeno,Otevřené|Doručená pošta|S hvězdičkou|Koncept,Koncepty|Koš
Okunmamış,Okunmadı|Açıldı|Gelen Kutusu|Yıldızlı|Taslak,Taslaklar|Çöp Kutusu
Непрочитанные,Непрочитанное|Открытые|Входящие|Помеченные|Черновик,Черновики|Корзина
未読|開封済み|受信トレイ|スター付き|下書き|ゴミ箱
未读|已打开|收件箱|已加星标|草稿|已删除邮件
未讀取,未讀|已開啟|收件匣|已加星號|草稿|垃圾桶
읽지않음,읽지 않음|열림|받은편지함|별표편지함|임시보관함|휴지통
"""  # noqa: E501, RUF001
_LANGUAGES = [
    {name: set(words.split(",")) for name, words in zip(_COLUMNS, line.split("|"), strict=True)}
    for line in _TABLE.strip().splitlines()
]
_ENGLISH = _LANGUAGES[0]
_SEEN_IN_EXPORTS = _LANGUAGES[:4]
"""Of these we know the word for unread, so that its absence from a file means something."""


@dataclass(frozen=True)
class GmailLabels:
    """What labels mean in one file. Another language's word for trash is a user's own label."""

    words: dict[str, set[str]]
    tells_unread: bool
    """Whether a message without a label that we know for unread has been read."""

    @classmethod
    def used_in(cls, values: Iterable[str]) -> "GmailLabels":
        """From all the values that the header has in a file."""
        seen = {label for value in values for label in _labels(value)}
        own = [each for each in _LANGUAGES[1:] if any(seen & each[name] for name in _TELLING)]
        # Some languages keep English labels, such as "Inbox", beside their own.
        shown = [*own, _ENGLISH] if any(seen & words for words in _ENGLISH.values()) else own
        tells = any(seen & language["unread"] for language in shown) or any(
            language in _SEEN_IN_EXPORTS for language in own or shown
        )
        return cls({name: {w for each in shown for w in each[name]} for name in _COLUMNS}, tells)

    def flags(self, value: str) -> str:
        """The Maildir flags for one value of the header."""
        labels = _labels(value)
        has = {name for name, words in self.words.items() if labels & words}
        is_read = "unread" not in has and (self.tells_unread or "opened" in has)
        return "".join(flag for flag in "DFT" if flag in has) + "S" * is_read


def _labels(value: str) -> set[str]:
    return {quoted or bare.strip() for quoted, bare in _LABEL.findall(decode_words(value))}
