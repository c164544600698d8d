"""The clocks of some places from 2022 to 2024, as release 2025b of the tz database has them."""

from datetime import datetime, timedelta

# Minutes east of UTC at the start of 2022, and then from each time in UTC (YYMMDDhhmm) on.
_HISTORIES = {
    "Africa/Cairo": "120 2304272200=180 2310262100=120 2404252200=180 2410312100=120",
    "Africa/Casablanca": "60 2203270200=0 2205080200=60 2303190200=0 2304230200=60 2403100200=0 "
    "2404140200=60",
    "America/Asuncion": "-180 2203270300=-240 2210020400=-180 2303260300=-240 2310010400=-180 "
    "2403240300=-240 2410060400=-180",
    "America/Chihuahua": "-420 2204030900=-360",
    "America/Ciudad_Juarez": "-420 2203130900=-360 2211300600=-420 2303120900=-360 2311050800=-420 "
    "2403100900=-360 2411030800=-420",
    "America/Havana": "-300 2203130500=-240 2211060500=-300 2303120500=-240 2311050500=-300 "
    "2403100500=-240 2411030500=-300",
    "America/Nuuk": "-180 2203270100=-120 2210300100=-180 2303260100=-120 2403310100=-60 "
    "2410270100=-120",
    "America/Ojinaga": "-420 2203130900=-360 2303120800=-300 2311050700=-360 2403100800=-300 "
    "2411030700=-360",
    "America/Santiago": "-180 2204030300=-240 2209110400=-180 2304020300=-240 2309030400=-180 "
    "2404070300=-240 2409080400=-180",
    "America/Scoresbysund": "-60 2203270100=0 2210300100=-60 2303260100=0 2310290100=-60 "
    "2410270100=-120",
    "Asia/Almaty": "360 2402291800=300",
    "Asia/Amman": "120 2202242200=180",
    "Asia/Damascus": "120 2203242200=180",
    "Asia/Gaza": "120 2203262200=180 2210282300=120 2304290000=180 2310272300=120 2404200000=180 "
    "2410252300=120",
    "Asia/Jerusalem": "120 2203250000=180 2210292300=120 2303240000=180 2310282300=120 "
    "2403290000=180 2410262300=120",
    "Asia/Tehran": "210 2203212030=270 2209211930=210",
    "Atlantic/Azores": "-60 2203270100=0 2210300100=-60 2303260100=0 2310290100=-60 2403310100=0 "
    "2410270100=-60",
    "Australia/Lord_Howe": "660 2204021500=630 2210011530=660 2304011500=630 2309301530=660 "
    "2404061500=630 2410051530=660",
}
ZONES = tuple(_HISTORIES)


def changes(zone: str) -> dict[datetime, timedelta]:
    """Each time in UTC at which the clocks were set, and their offset from then on."""
    pairs = (each.split("=") for each in _HISTORIES[zone].split()[1:])
    return {datetime.strptime(at, "%y%m%d%H%M"): timedelta(minutes=int(east)) for at, east in pairs}


def _offsets(zone: str) -> dict[datetime, timedelta]:
    return {datetime.min: timedelta(minutes=int(_HISTORIES[zone].split()[0]))} | changes(zone)


def local(utc: datetime, zone: str) -> datetime:
    """What the clocks showed then."""
    return utc + [east for at, east in _offsets(zone).items() if at <= utc][-1]


def readings(shown: datetime, zone: str) -> list[datetime]:
    """When in UTC the clocks showed this: never, once or twice."""
    candidates = {shown - east for east in _offsets(zone).values()}
    return sorted(utc for utc in candidates if local(utc, zone) == shown)
