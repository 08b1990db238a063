"""Character tables: what bytes 0x80 to 0xFF print, and the national variants of ASCII."""

import codecs
import re
import unicodedata
from functools import cache

from renderers import profiles

UNKNOWN = "\ufffd"

_PYTHON_PAGES = (
    *(f"cp{n}" for n in (437, 720, 737, 775, 850, 852, 855, 856, 857, 858, 869, 874, 1125)),
    *(f"cp{n}" for n in (*range(860, 867), *range(1250, 1259))),
    *(f"iso8859-{n}" for n in (*range(1, 10), 15)),
    "kz1048",
)
_DATABASE_PAGES = ("katakana", "tcvn-3-1", "tcvn-3-2", "cp3011", "cp3012", "oxhoo-european")

_LITHUANIAN = {0xB5: "ĄČĘĖ", 0xBD: "ĮŠ", 0xC6: "ŲŪ", 0xCF: "Žąčęėįšųūž", 0xF4: "„“"}
_THAI_RULES = "┌┐└┘│─├┤┴┬┼█←↑→↓"
# Pages that Python lacks or that printers extend: a Python codec, and what differs from it.
_VARIANTS: dict[str, tuple[str, dict[int, str]]] = {
    "cp772": ("cp866", {**_LITHUANIAN, 0xF2: "≥≤", 0xF6: "÷≈", 0xFC: "ⁿ²"}),
    "cp774": ("cp437", _LITHUANIAN),
    "cp851": (
        "cp869",
        {0x80: "ÇüéâäàΆçêëèïîΈÄΉΊ\ufffdΌôöΎûùΏÖÜά£έήί", 0xEF: "´", 0xF7: "¸"},
    ),
    "cp853": (
        "cp850",
        {
            0x86: "ĉ",
            0x8F: "ĈÉċĊ",
            0x98: "İÖÜĝ£Ĝ×ĵ",
            0xA6: "ĞğĤĥ\ufffd½Ĵş",
            0xB8: "Ş",
            0xBD: "Żż",
            0xC6: "Ŝŝ",
            0xE4: "ĠġµĦħÚÛÙŬŭ",
            0xF2: "ℓŉ˘",
            0xFA: "˙",
        },
    ),
    "cp857": ("cp857", {0xD5: "€"}),
    "cp1098": (
        "cp850",
        {
            0x80: "\ufffd\ufffd،؛؟\u064bآﺂ\ufffdاﺎ\ufffdءأﺄ\ufffdؤﺋبﺑﭖﭘتﺗثﺛجﺟﭺﭼ×حﺣخﺧدذرزﮊسﺳشﺷصﺻ",
            0xB5: "ضﺿﻁﻃ",
            0xBD: "¤ﻅ",
            0xC6: "ﻇع",
            0xCF: "\ufffdﻊﻋﻌغﻎﻏﻐفﻓ",
            0xDD: "قﻗ",
            0xE0: "ﮎﻛﮒﮔلﻟمﻣنﻧوهﻫﻬﮤﯼ-ﯽﯾـ۰۱۲۳۴۵۶۷۸۹",
        },
    ),
    "iso8859-2": ("iso8859-2", {0x80: "░▒▓│┤┘┌█©╣║╗╝¢¥┐└┴┬├─┼▄▀╚╔╩╦╠═╬®"}),
    "thai": ("cp874", {0x80: _THAI_RULES}),
    "thai42": (
        "ascii",
        {
            0x80: _THAI_RULES + "๐๑๒๓๔๕๖๗๘๙ฃฅราไเ",
            0xA0: " กขคฆงจฉชซฌญฎฏฐฑฒณดตถทธนบปผฝพฟภมยรฤลวศษสหฬอฮะฦาำเแโใไๆฯ",
            0xD7: "\u0e38\u0e39\u0e34\u0e35\u0e36\u0e37\u0e31\u0e4d\u0e47\u0e48\u0e49\u0e4a\u0e4b",
            0xE4: "\u0e4c",
        },
    ),
}

MULTIBYTE = ("shift_jis", "euc_jp", "gb18030", "big5", "euc_kr", "utf-8")
# Printers and tills use the vendors' supersets of the national standards.
CODECS = {"shift_jis": "cp932", "big5": "cp950", "euc_kr": "cp949"}
NAMES = tuple(dict.fromkeys((*_PYTHON_PAGES, *_VARIANTS, *_DATABASE_PAGES, *MULTIBYTE)))

_ALIASES = {
    **{codec: name for name, codec in CODECS.items()},
    "gbk": "gb18030",
    "gb2312": "gb18030",
    "big5hkscs": "big5",
    "tis-620": "cp874",
    "iso8859-11": "cp874",
    "ascii": "cp437",
    "cp1118": "cp774",
    "cp1119": "cp772",
}

# Where Epson's reference says more than the capability database.
_EPSON_PAGES = {20: "thai42", 22: "cp874", 23: "thai", 24: "thai", 25: "thai", 26: "thai"}

_NATIONAL_POSITIONS = "#$@[\\]^`{|}~"
NATIONAL_SETS = {
    number: str.maketrans(_NATIONAL_POSITIONS, characters)
    for number, characters in enumerate(
        (
            _NATIONAL_POSITIONS,  # USA
            "#$à°ç§^`éùè¨",  # France
            "#$§ÄÖÜ^`äöüß",  # Germany
            "£$@[\\]^`{|}~",  # UK
            "#$@ÆØÅ^`æøå~",  # Denmark I
            "#¤ÉÄÖÅÜéäöåü",  # Sweden
            "#$@°\\é^ùàòèì",  # Italy
            "₧$@¡Ñ¿^`¨ñ}~",  # Spain I
            "#$@[¥]^`{|}~",  # Japan
            "#¤ÉÆØÅÜéæøåü",  # Norway
            "#$ÉÆØÅÜéæøåü",  # Denmark II
            "#$á¡Ñ¿é`íñóú",  # Spain II
            "#$á¡Ñ¿éüíñóú",  # Latin America
            "#$@[₩]^`{|}~",  # Korea
            "#$ŽŠĐĆČžšđćč",  # Slovenia and Croatia
            "#¥@[\\]^`{|}~",  # China
            "₫$@[\\]^`{|}~",  # Vietnam
        )
    )
}


def canonical(name: str) -> str | None:
    """Our name for a code page, given any of its usual spellings."""
    name = re.sub(r"^(?:w?pc|cp|windows)[-_ ]?(?=\d+$)", "cp", name.strip().lower())
    if name not in NAMES and name not in _ALIASES:
        try:
            name = codecs.lookup(name).name
        except (LookupError, ValueError):
            return None
    name = _ALIASES.get(name, name)
    return name if name in NAMES else None


@cache
def numbered(number: int, profile: str | None) -> str | None:
    """The page that `ESC t number` selects, or None if its characters are not known."""
    listed = profiles.page_names(profile).get(number) or profiles.page_names(None).get(number, "")
    if listed == "Unknown":
        return _EPSON_PAGES.get(number)
    return "katakana" if listed == "CP932" else canonical(listed)


@cache
def table(name: str | None) -> str:
    """The 256 characters of a single-byte page."""
    if name is None:
        upper = [UNKNOWN] * 128
    elif name in _DATABASE_PAGES:
        upper = list("".join(profiles.database()["encodings"][name.upper()]["data"]))
    else:
        codec, differences = _VARIANTS.get(name, (name, {}))
        upper = list(bytes(range(128, 256)).decode(codec, "replace"))
        for first, characters in differences.items():
            upper[first - 128 : first - 128 + len(characters)] = characters
    lower = [chr(byte) for byte in range(127)]
    return "".join([*lower, " ", *(visible(character) or " " for character in upper)])


def visible(character: str) -> str:
    """What stands for a character on paper: never something that a terminal would obey."""
    if character.isprintable():
        return character
    if character == "\N{SOFT HYPHEN}":
        return "-"
    if character == "\N{IDEOGRAPHIC SPACE}":
        return "  "
    return {"Zs": " ", "Cf": ""}.get(unicodedata.category(character), UNKNOWN)
