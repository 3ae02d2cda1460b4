"""Which variable a file or band holds, going by its name."""

import datetime as dt
import functools
import re
from collections import defaultdict
from collections.abc import Sequence

from twdtw_xr.io.name_dates import without_dates
from twdtw_xr.series.arrays import INDEX_NAMES

INDEX = re.compile(rf"{INDEX_NAMES}|fcover")
REFLECTANCE = re.compile(r"b\d\d?a?|blue|green|red|nir\d*|mir|swir\d*|rededge\d?")
QUALITY = re.compile(
    r"scl|clm|clp|qa\d*|qc|qflag|quality|reliability|\w*mask|msk|clouds?|cld\w*|snw\w*|udm2?"
)
OTHER = re.compile(
    r"doy|day|lai|lst|vv|vh|hh|hv|tci|aot|wvp|[sv][az]a|angle|zenith|azimuth|pixel"
    r"|std|stdev|stddev|unc|count|nobs"
)
_CLOUD_FREE = re.compile(r"clouds?[\W_](free|masked|removed)|no[\W_]clouds?", re.IGNORECASE)
# Satellites, orbits, tiles, versions and stamps tell scenes apart, not variables.
_SCENE = re.compile(
    r"(?!(?:[4-9]|1[0-6]|2[12])\d\d$)\d{3,}"  # not wavelengths, in nanometres
    r"|\d+t\d+z?|s2[a-d]\w*|l[cemot]0?\d\w*|[ls]30|m[oy]d\d\d\w*|terra|aqua|t?\d\d[a-z]{3}"
    r"|[nr]\d{3,4}|t[12]|rt|h\d\dv\d\d|aid\d+|lgn\d+"
)
_DERIVED = re.compile(r"anom(aly)?|max|min|mean|median|diff|trend|zscore|smooth(ed)?|filled")
# Sensors number their bands differently: a file's name, and then its red and near infrared.
_SENSORS = (
    (r"l[te]0?[457]", "b3", "b4"),
    (r"l[co]0?[89]|\bl30\b", "b4", "b5"),
    (r"\bs30\b", "b4", "b8a"),
    (r"s2[a-d]|\bt\d\d[a-z]{3}\b", "b4", "b8"),
)


@functools.lru_cache(maxsize=2**14)
def words(name: str) -> tuple[str, ...]:
    """The words of a name, without its dates."""
    return tuple(re.findall(r"[^\W_]+", _CLOUD_FREE.sub("_", without_dates(name))))


def plain(name: str) -> tuple[str, ...]:
    """The words of a name, in a spelling in which ``B04`` equals ``b4``."""
    return tuple(re.sub(r"^b0(?=\d)", "b", word.lower()) for word in words(name))


def mentions(name: str, kind: re.Pattern[str]) -> bool:
    """Whether a word of the name is of this kind."""
    return any(kind.fullmatch(word) for word in plain(name))


def known_words(name: str) -> tuple[str, ...]:
    """The words of a name that are known to stand for a variable."""
    kinds = INDEX, REFLECTANCE, QUALITY, OTHER
    found = {w.lower(): w for w in words(name) if any(k.fullmatch(w.lower()) for k in kinds)}
    return tuple(found.values())


def scene_words(name: str) -> list[str]:
    """The words of a name that tell one scene of a day from another."""
    return sorted({word for word in plain(name) if _SCENE.fullmatch(word)})


def colour(path: str, band: str) -> str:
    """Whether a numbered band is "red" or "nir" on the sensor that the path names."""
    text = " ".join(re.split(r"[\W_]+", path.lower()))
    for sensor, red, nir in _SENSORS:
        if re.search(rf"\b(?:{sensor})", text):
            return "red" if red in plain(band) else "nir" if nir in plain(band) else "other"
    return ""


def variables_of(names: Sequence[str], days: Sequence[set[dt.date]]) -> list[str]:
    """The variable that each name stands for, given the days on which the name occurs.

    Names with the same known words are scenes of one variable, unless their other words
    differ on most days, or are all there is to go by.
    """
    telling = [tuple(w for w in words(n) if not _SCENE.fullmatch(w.lower())) for n in names]
    common = set.intersection(*map(set, telling))
    families = defaultdict(list)
    for i, name in enumerate(names):
        derived = tuple(word for word in plain(name) if _DERIVED.fullmatch(word))
        families[frozenset(plain("_".join(known_words(name)))), derived].append(i)
    found = [""] * len(names)
    for (known, derived), members in families.items():
        seen = defaultdict(set)
        for i in members:
            for day in days[i]:
                seen[day].add(tuple(word.lower() for word in telling[i]))
        clashes = [list(map(set, kinds)) for kinds in seen.values() if len(kinds) > 1]
        odd = {word for kinds in clashes for word in set.union(*kinds) - set.intersection(*kinds)}
        split = 2 * len(clashes) > len(seen) or (not known and any(len(word) > 2 for word in odd))
        for i in members:
            like = i if split else members[0]
            keep = known_words(names[like])
            if split or (not known and len(families) > 1):
                own = [word for word in telling[like] if word in keep or word not in common]
                keep = tuple(own or telling[like])
            elif len(families) == 1:
                keep = tuple(word for word in keep if INDEX.fullmatch(word.lower())) or keep
            elif known:
                keep += derived
            found[i] = "_".join(keep)
    return found
