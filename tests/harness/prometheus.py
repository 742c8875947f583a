"""Reads Prometheus' text format."""

import re

_LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


def total(text: str, name: str, /, **labels: str) -> float:
    """The sum of the samples whose labels match these regular expressions; 0 if there is none."""
    result = 0.0
    for found, value in re.findall(rf"^{re.escape(name)}(\{{.*\}})? (\S+)$", text, re.MULTILINE):
        have = dict(_LABEL.findall(found))
        if all(re.fullmatch(pattern, have.get(key, "")) for key, pattern in labels.items()):
            result += float(value)
    return result
