"""The words from which a delivery's names are made."""

PLAIN = ("gauge", "survey", "ledger", "sample", "route", "field notes", "tide", "core", "draft")
FOLDERS = ("data", "north", "south", "old copies", "raw", "2009", "scans")
EXTENSIONS = (".txt", ".csv", ".log", ".dat", ".bin")

LEGACY = {
    "cp437": ("größe", "été", "mañana", "Ångström", "façade", "übersicht"),
    "cp866": ("отчёт", "замер", "Журнал", "река", "сводка", "проба"),
    # The second byte of 表, 予, ソ, 能 and 十 is that of a backslash.
    "cp932": ("一覧表", "予定", "ソース", "性能", "十月", "観測"),
    "gbk": ("测量", "报告", "数据", "河流", "样品", "记录表"),
}
"""In its encoding, none of these is valid UTF-8."""

AMBIGUOUS_GBK = "目录"
"""In GBK this is valid UTF-8 too, which misleads whoever decides name by name."""

UNICODE = ("μέτρηση", "naïve", "標本", "données", "측정")
ACCENTED = ("café", "Zürich", "São Tomé", "データ", "한글", "Ærø-å")
"""Each of these has another spelling in NFD."""

TRUE_EXTENSIONS = {
    "tar": ".tar",
    "pax": ".tar",
    "zip": ".zip",
    "cpio": ".cpio",
    "7z": ".7z",
    "gzip": ".gz",
    "bzip2": ".bz2",
    "xz": ".xz",
    "zstd": ".zst",
}
FALSE_EXTENSIONS = (".zip", ".tar", ".gz", ".7z", ".rar", ".jpg", ".pdf", ".bak", *EXTENSIONS)
