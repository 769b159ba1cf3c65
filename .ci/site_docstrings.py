"""A griffe extension that shows docstrings on the site as they are written, and links the names in them."""

import re

import griffe

DECLARED = re.compile(r"^(\w+(?:, \w+)*) : (.+)$", re.MULTILINE)
RETURNED = re.compile(r"^Returns\n-+\n(?:\w+ : )?(.+)$", re.MULTILINE)
QUOTED_NAME = re.compile(r"(?<!`)`([A-Za-z]\w*(?:\.\w+)*)`(?!`)")
DEFAULT = re.compile(r", (optional|default\b.*)$")


class AsWritten(griffe.Extension):
    """griffe reads a type such as "array, shape (n, d)" as Python, and gives "a, b" the type of a alone."""

    def on_attribute(self, *, attr, **_):
        """A method that is a function of another module, assigned in the class, points to that function."""
        if attr.parent.is_class and isinstance(attr.value, griffe.ExprAttribute) and attr.name == attr.value.last.name:
            attr.docstring = griffe.Docstring(f"See {linked(f'`{attr.value}`', attr)}.", parent=attr)
            attr.labels.clear()

    def on_object(self, *, obj, **_):
        if obj.docstring is None:
            return
        text = obj.docstring.value
        types = {name: kind for names, kind in DECLARED.findall(text) for name in names.split(", ")}
        for section in obj.docstring.parsed:
            if section.kind in ("parameters", "attributes"):
                for entry in section.value:
                    entry.annotation = written_type(types.get(entry.name, ""), obj)
                    entry.description = linked(entry.description, obj)
            elif section.kind == "returns":
                section.value[0].annotation = written_type(RETURNED.search(text)[1], obj)
                section.value[0].description = linked(section.value[0].description, obj)
            elif section.kind == "text":
                section.value = linked(section.value, obj)


def written_type(text, obj):
    """A type without its default, which the site takes from the signature. A lone name is linked."""
    kind = DEFAULT.sub("", text)
    if kind.isidentifier():
        return griffe.ExprName(kind, obj)
    return kind or None


def linked(text, obj):
    """The text with a link on each quoted name of a class, function or method that the reference has."""

    def link(match):
        first, dot, rest = match[1].partition(".")
        if first in getattr(obj, "parameters", ()):
            return match[0]
        try:
            path = obj.resolve(first)
        except griffe.NameResolutionError:
            if first not in obj.package.members:
                return match[0]
            path = f"lagspec.{first}"
        return f'<autoref identifier="{path}{dot}{rest}" optional>{match[0]}</autoref>'

    return QUOTED_NAME.sub(link, text)
