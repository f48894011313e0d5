"""Reading file names by a fixed scheme: an imager's, or the user's own pattern."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from protloc.core.errors import SetupError
from protloc.io.sheets.columns import COLUMNS, holds_files, misspelt, standard_name
from protloc.io.sheets.wells import well_at, well_name

ATLAS = "Human Protein Atlas"


@dataclass(frozen=True)
class Name:
    """What a file's name says."""

    #: The same for all files of one field of view in a folder, at one time.
    key: tuple[str, ...]
    #: "" for a file that holds all the channels of its field.
    channel: str = ""
    z: int = 0
    columns: Mapping[str, str] = field(default_factory=dict)


_GUID = re.compile(r"(?i)_?\[?[0-9A-F]{8}(?:-[0-9A-F]{4}){3}-[0-9A-F]{12}\]?$")
_WELL = r"(?P<well>A?[A-Z]\d\d)"
_IMAGERS = {
    "Opera / Harmony": r"r(?P<row>\d\d)c(?P<column>\d\d)f(?P<field>\d+)p(?P<z>\d+)(?:rc\d+)?"
    r"-(?P<channel>ch\d+)(?:(?:sk|t)(?P<time>\d+))?(?:fk\d+)?(?:fl\d+)?",
    # A is the action, which may differ between the channels of one field.
    "Yokogawa": rf"(?P<plate>.+)_{_WELL}_T(?P<time>\d+)F(?P<field>\d+)L(?P<timeline>\d+)A\d+"
    r"Z(?P<z>\d+)(?P<channel>C\d+)",
    "IN Cell": r"(?P<row>[A-Z]{1,2}) - (?P<column>\d+)\((?:fld (?P<field>\d+))? ?"
    r"(?:wv (?P<channel>.+?))?(?: wix \d+| z (?P<z>\d+)| time (?P<time>\d+)(?: - \d+ ms)?)*\)",
    "Cellomics": rf"(?P<plate>.+)_{_WELL}f(?P<field>\d+)(?P<channel>d\d)",
    ATLAS: r"(?P<plate>\d+)_(?P<well>[A-H]\d\d?)_(?P<field>\d+)"
    r"_(?:(?P<channel>blue|red|green|yellow)|blue(?:_red)?_green(?:_yellow)?)",
    "ImageXpress": rf"(?P<plate>.+)_{_WELL}(?:_s(?P<field>\d+))?(?:_(?P<channel>w\d))?",
}
_PATTERN_HELP = "Write it as in {well}_{field}_{channel}, with * for text that does not matter."
_MOST_PLACEHOLDERS = 12
_PLACEHOLDERS = {
    "name": r"[^/]+?",
    "well": r"(?:[A-Za-z]{1,2}[-_ ]*\d{1,3}|r\d+c\d+)",
    "row": r"(?:[A-Za-z]{1,2}|\d\d?)",
    "column": r"\d\d?",
    "z": r"[A-Za-z]*\d+",
    "time": r"[A-Za-z]*\d+(?:\.\d+)?",
}


def without_guid(stem: str) -> str:
    """ImageXpress appends one to each name, straight after the last digit."""
    return _GUID.sub("", stem)


def imager_names(stems: Sequence[str]) -> tuple[str, list[Name | None]] | None:
    """The imager whose scheme fits most of the names, and what it makes of each."""
    for imager, scheme in _IMAGERS.items():
        regex = re.compile(scheme, re.ASCII)
        names = [_name(regex.fullmatch(stem)) for stem in stems]
        placed = [name for name in names if name]
        # Names that end in C01, C02... and nothing else may as well count channels.
        is_bare = all(n.columns["well"][0] == "C" and len(n.columns) == 2 for n in placed)
        if 2 * len(placed) > len(stems) and (any(n.channel for n in placed) or not is_bare):
            return imager, names
    return None


def pattern_names(paths: Sequence[str], pattern: str) -> list[Name | None]:
    """Read paths without their suffix by a pattern such as `{condition}/{well}_*_{channel}`."""
    strict, loose = _compile(pattern, strict=True), _compile(pattern, strict=False)
    matches = [strict.fullmatch(path) or loose.fullmatch(path) for path in paths]
    # What `*` covers may differ between a field's channels, unless it is what tells fields apart.
    names = [_name(match, ignored="_any") for match in matches]
    slots = {(name.key, name.channel, name.z) for name in names if name}
    return names if len(slots) == sum(map(bool, names)) else [_name(match) for match in matches]


def _compile(pattern: str, *, strict: bool) -> re.Pattern[str]:
    """If `strict`, a placeholder other than {name} holds none of the pattern's separators."""
    text = re.sub(r"\.(?:\*|[A-Za-z]\w{1,3})$", "", pattern.strip().replace("\\", "/"))
    parts = re.split(r"(\{[A-Za-z]\w*\}|\*+)", text, flags=re.ASCII)
    literals = "".join(parts[::2])
    if len(parts) == 1 or len(parts) > 2 * _MOST_PLACEHOLDERS + 1 or re.search("[{}]", literals):
        raise SetupError(f"--pattern cannot be `{pattern}`", _PATTERN_HELP)
    separators = re.escape("".join(set(literals) & set("-_ "))) if strict else ""
    regex, names = ["(?P<_folder>.*/)?", re.escape(parts[0])], []
    for number, (part, literal) in enumerate(zip(parts[1::2], parts[2::2], strict=True)):
        if part.startswith("*"):
            name, body = f"_any{number}", "[^/]*?"
        else:
            word = part[1:-1]
            name = standard_name(word) or {"site": "field", "col": "column"}.get(
                word.lower(), word.lower()
            )
            body = _PLACEHOLDERS.get(name, f"[^/{separators}]+?")
        if holds_files(name):
            raise SetupError(f"--pattern cannot fill the column `{name}`", _PATTERN_HELP)
        regex += [f"(?P={name})" if name in names else f"(?P<{name}>{body})", re.escape(literal)]
        names.append(name)
    for name in names:
        if name not in COLUMNS and (meant := misspelt(name, {"channel", *COLUMNS} - set(names))):
            raise SetupError(f"{{{name}}} in --pattern looks like {{{meant}}}", "Correct it.")
    return re.compile("".join(regex), re.ASCII | re.IGNORECASE)


def _name(match: re.Match[str] | None, ignored: str | tuple[()] = ()) -> Name | None:
    if match is None:
        return None
    values = {name: text for name, text in match.groupdict().items() if text}
    channel, z = values.pop("channel", ""), values.pop("z", "0")
    if "row" in values and "column" in values:
        values["well"] = well_at(values.pop("row"), values.pop("column")) or ""
    if "well" in values:
        values["well"] = well_name(values["well"]) or ""
        if not values["well"]:
            return None
    key = tuple(f"{name}={text}" for name, text in values.items() if not name.startswith(ignored))
    for name in ("field", "time"):
        if name in values:
            values[name] = re.sub(r"^[A-Za-z]*0*(?=\d+(?:\.\d+)?$)", "", values[name])
    columns = {name: text for name, text in values.items() if not name.startswith("_")}
    return Name(key, channel, int(re.sub(r"\D", "", z)), columns)
