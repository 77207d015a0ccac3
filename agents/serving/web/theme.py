"""The page's colours, worked out from the operator's one or two so that all text stays readable."""

from typing import NamedTuple, Self

from coldstart_gym._util.errors import InputError

LEAST_CONTRAST = 4.5  # of text with what lies behind it: level AA of the Web Content Accessibility Guidelines
LEAST_CONTROL_CONTRAST = 3.0  # of a button with a dark page
MIXING_STEPS = 50


class Colour(NamedTuple):
    """In sRGB, from 0 to 255."""

    red: int
    green: int
    blue: int

    @classmethod
    def parse(cls, name: str, text: str) -> Self:
        """From the way that CSS writes it. `name` is the option's, for the message."""
        from PIL import ImageColor

        channels: tuple[int, ...]
        try:
            channels = ImageColor.getrgb(text.strip())
        except ValueError:
            channels = ()
        if len(channels) != len(cls._fields) or max(channels) > 255:
            raise InputError(f"{name} takes an opaque colour, such as '#0a7d4b' or teal, not {text!r}")
        return cls(*channels)

    def __str__(self) -> str:
        return f"#{bytes(self).hex()}"

    def mixed(self, other: "Colour", share: float) -> "Colour":
        """With this `share` of the `other`."""
        return Colour(*(round(own + share * (theirs - own)) for own, theirs in zip(self, other, strict=True)))

    def contrast(self, other: "Colour") -> float:
        """From 1, for equal colours, to 21, for black and white."""
        darker, lighter = sorted([self._luminance(), other._luminance()])
        return (lighter + 0.05) / (darker + 0.05)

    def _luminance(self) -> float:
        shares = [channel / 255 for channel in self]
        red, green, blue = (share / 12.92 if share <= 0.04045 else ((share + 0.055) / 1.055) ** 2.4 for share in shares)
        return 0.2126 * red + 0.7152 * green + 0.0722 * blue


BLACK = Colour(0, 0, 0)
WHITE = Colour(255, 255, 255)
DEFAULT_ACCENT = Colour(0x4F, 0x3F, 0xE0)
LIGHT_PAGE = Colour(0xF8, 0xF7, 0xF4)
DARK_PAGE = Colour(0x11, 0x10, 0x16)


def theme_css(colour: str | None, background: str | None) -> str:
    """The style sheet with the colours. Without a `background`, it follows the user's light or dark mode."""
    accent = DEFAULT_ACCENT if colour is None else Colour.parse("colour", colour)
    if background is not None:
        return _rule(accent, Colour.parse("background", background))
    brightened = _readable(accent, [DARK_PAGE], LEAST_CONTROL_CONTRAST)
    return f"{_rule(accent, LIGHT_PAGE)}@media (prefers-color-scheme: dark) {{\n{_rule(brightened, DARK_PAGE)}}}\n"


def palette(accent: Colour, page: Colour) -> dict[str, Colour]:
    """The variables of the style sheets. Text lies on `page`, `surface`, `tint` or `line`, or else on the `accent`."""
    text = _text_on(page)
    surface = _background(page, WHITE, 0.85 if text == BLACK else 0.05, text)
    tint = _background(surface, accent, 0.1 if text == BLACK else 0.25, text)
    line = _background(page, text, 0.1 if text == BLACK else 0.15, text)
    backgrounds = [page, surface, tint]
    return {
        "page": page,
        "surface": surface,
        "tint": tint,
        "line": line,
        "ink": _readable(text.mixed(page, 0.08), [*backgrounds, line]),
        "muted": _readable(text.mixed(page, 0.38), backgrounds),
        "accent": accent,
        "on-accent": _text_on(accent),
        "accent-ink": _readable(accent, backgrounds),
    }


def _rule(accent: Colour, page: Colour) -> str:
    variables = "".join(f"  --{name}: {colour};\n" for name, colour in palette(accent, page).items())
    return f":root {{\n  color-scheme: {'light' if _text_on(page) == BLACK else 'dark'};\n{variables}}}\n"


def _text_on(background: Colour) -> Colour:
    """One of black and white always has enough contrast."""
    return WHITE if background.contrast(WHITE) >= LEAST_CONTRAST else BLACK


def _background(base: Colour, other: Colour, share: float, text: Colour) -> Colour:
    """`base` with a `share` of the `other`, unless `text` could not be read on that."""
    mixture = base.mixed(other, share)
    return mixture if mixture.contrast(text) >= LEAST_CONTRAST else base


def _readable(colour: Colour, backgrounds: list[Colour], least: float = LEAST_CONTRAST) -> Colour:
    """`colour`, made darker or lighter until it stands out from all the `backgrounds`."""
    extreme = _text_on(backgrounds[0])
    for step in range(MIXING_STEPS):
        mixture = colour.mixed(extreme, step / MIXING_STEPS)
        if all(mixture.contrast(background) >= least for background in backgrounds):
            return mixture
    return extreme
