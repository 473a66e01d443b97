"""What models cost, in US dollars for a million tokens, as of `AS_OF`."""

import os
import re
from typing import NamedTuple

from claudefs.base.codec import DecodeError, Json
from claudefs.base.disk.files import load_json, repeated_key
from claudefs.base.errors import Damage, OnDamage, UsageError, unknown_name
from claudefs.base.paths import user_folder
from claudefs.transcript.charges import PROMPT_STEP, Charge

AS_OF = "2026-12-25"
_WEB_SEARCH = 0.01
_FAMILY = "(?P<family>opus|sonnet|haiku|fable|mythos)"
_REGIONAL = r"(?i)(?<!global\.)\banthropic\.claude"


class Price(NamedTuple):
    """A model's five rates, and the multipliers of its tiers.

    The `long_` ones apply to a prompt of over `long_over` tokens that was sent before `long_until`.
    """

    input: float
    output: float
    cache_write_5m: float
    cache_write_1h: float
    cache_read: float
    fast: float = 1
    us_only: float = 1.1
    regional: float = 1.1
    long_over: float = 0
    long_input: float = 1
    long_output: float = 1
    long_until: str = "9999"

    def for_id(self, model: str) -> "Price":
        """The price under one of the model's ids. On Bedrock, all but `global.` are regional."""
        if not re.search(_REGIONAL, model):
            return self
        rates = {name: getattr(self, name) * self.regional for name in self._fields[:5]}
        return self._replace(**rates, regional=1, us_only=1)

    def cost(self, used: Charge) -> float:
        is_long = (
            0 < self.long_over <= used.prompt_over and (used.timestamp or "") < self.long_until
        )
        prompt = (
            used.input * self.input
            + (used.cache_write - used.cache_write_1h) * self.cache_write_5m
            + used.cache_write_1h * self.cache_write_1h
            + used.cache_read * self.cache_read
        ) * (self.long_input if is_long else 1)
        answer = used.output * self.output * (self.long_output if is_long else 1)
        tier = (self.fast if used.fast else 1) * (self.us_only if used.us_only else 1)
        return (prompt + answer) * tier / 1e6 + used.web_searches * _WEB_SEARCH


def _surcharged(price: Price, until: str = "9999") -> Price:
    return price._replace(long_over=200_000, long_input=2, long_output=1.5, long_until=until)


_OPUS, _SONNET = Price(5, 25, 6.25, 10, 0.5), Price(3, 15, 3.75, 6, 0.3)
_TABLE = {
    ("fable-5.2", "mythos-5.2"): Price(8, 40, 10, 16, 0.2, fast=2),
    ("fable-5.1", "mythos-5.1"): Price(10, 50, 12.5, 20, 0.25),
    ("fable-5", "mythos-5"): Price(10, 50, 12.5, 20, 1),
    ("opus-5.6", "opus-5.5"): Price(4, 20, 5, 8, 0.2, fast=2),
    ("opus-5", "opus-4.8"): _OPUS._replace(fast=2),
    ("opus-4.7",): _OPUS._replace(fast=6),
    ("opus-4.6",): _surcharged(_OPUS._replace(fast=6), "2026-03-13"),
    ("opus-4.5",): _OPUS._replace(us_only=1),
    ("opus-4.1", "opus-4", "opus-3"): Price(15, 75, 18.75, 30, 1.5, us_only=1, regional=1),
    ("sonnet-5.6", "sonnet-5.5"): Price(2, 10, 2.5, 4, 0.1),
    ("sonnet-5",): Price(2, 10, 2.5, 4, 0.2),
    ("sonnet-4.6",): _surcharged(_SONNET, "2026-03-13"),
    ("sonnet-4.5",): _surcharged(_SONNET._replace(us_only=1)),
    ("sonnet-4", "sonnet-3.7", "sonnet-3.5", "sonnet-3"): _SONNET._replace(us_only=1, regional=1),
    ("haiku-5.5",): Price(
        0.1, 0.5, 0.125, 0.2, 0.01, long_over=100_000, long_input=5, long_output=5
    ),
    ("haiku-4.5",): Price(1, 5, 1.25, 2, 0.1, us_only=1),
    ("haiku-3.5",): Price(0.8, 4, 1, 1.6, 0.08, us_only=1, regional=1),
    ("haiku-3",): Price(0.25, 1.25, 0.3, 0.5, 0.03, us_only=1, regional=1),
}
BUILT_IN = {name: price for names, price in _TABLE.items() for name in names}


class Prices:
    """The built-in prices, overridden by `file` or else by prices.json in the config folder."""

    def __init__(self, file: str | os.PathLike[str] | None = None) -> None:
        self._path = os.path.expanduser(file or default_file())
        self._own = _read_overrides(self._path) if file or os.path.lexists(self._path) else {}
        self._keys = {short_name(key): key for key in self._own}
        self._known: dict[str, Price | None] = {}

    def of(self, model: str | None) -> Price | None:
        if model is None:
            return None
        if model not in self._known:
            price = self._own.get(self._key_of(model), BUILT_IN.get(short_name(model)))
            self._known[model] = price and price.for_id(model)
        return self._known[model]

    def report_unused(self, on_damage: OnDamage) -> None:
        """Name the entries that priced nothing, and look meant for a model that was asked about."""
        if not self._own:
            return
        unused = self._own.keys() - set(map(self._key_of, self._known))
        models = [model for model in self._known if model not in self._own]
        faults = [
            f"the entry {key!r} does not price {model}"
            for key in sorted(unused)
            if (model := _meant_by(key, models))
        ]
        if key := repeated_key(self._path):
            faults.append(f"it has the key {key!r} twice, and only the last counts")
        if faults:
            on_damage(Damage(self._path, None, "; ".join(faults)))

    def _key_of(self, model: str) -> str:
        """The entry with the model's exact id, or else the last that spells it in another way."""
        return model if model in self._own else self._keys.get(short_name(model), model)


def _meant_by(key: str, models: list[str]) -> str | None:
    """The model that a key most resembles. One that names a version of Claude means only that."""
    from difflib import get_close_matches  # deferred: few files have an entry that is unused

    by_name = {short_name(model): model for model in models}
    name = short_name(key)
    if re.fullmatch(rf"{_FAMILY}-\d(\.\d)?", name):
        return by_name.get(name)
    is_of_claude = re.search(f"{_FAMILY}|claude|[*]", name)
    near = get_close_matches(name, by_name, n=1, cutoff=0 if is_of_claude else 0.6)
    return by_name[near[0]] if near else None


def default_file() -> str:
    return os.path.join(user_folder("config"), "prices.json")


def short_name(model: str) -> str:
    """`sonnet-4.5` for that model, however a provider or a person writes it."""
    plain = re.sub(r"[\s_]+", "-", model.strip().lower())
    version = r"(?P<major>\d)(?:[-.](?P<minor>\d))?"
    suffix = r"(?:$|[@\[:]|-(?:\d{8}|v\d|latest))"
    for form in (f"{_FAMILY}-?{version}", f"{version}-{_FAMILY}"):
        if found := re.search(f"(?:^|claude-){form}{suffix}", plain):
            return f"{found['family']}-{found['major']}.{found['minor'] or 0}".removesuffix(".0")
    return plain


def _read_overrides(path: str) -> dict[str, Price]:
    try:
        stored = load_json(path)
        if type(stored) is not dict or not all(type(entry) is dict for entry in stored.values()):
            raise UsageError("it must map each model to an object of prices")
        return {model: _price(model, given) for model, given in stored.items()}
    except DecodeError as error:
        raise UsageError(f"{path}: not valid JSON: {error}") from None
    except (OSError, UsageError) as error:
        raise UsageError(f"{path}: {getattr(error, 'strerror', None) or error}") from None


def _price(model: str, given: Json) -> Price:
    names = [name for name in Price._fields if name != "long_until"]
    for name, value in given.items():
        if name not in names:
            raise unknown_name("price", name, names)
        if type(value) not in (int, float) or not 0 <= value < 1e9:
            raise UsageError(f"{name} of {model} is no amount; write a number such as 3.75")
    if given.get("long_over", 0) % PROMPT_STEP:
        raise UsageError(f"long_over of {model} must be a multiple of {PROMPT_STEP}")
    base = BUILT_IN.get(short_name(model))
    if base is None:
        if not {"input", "output"} <= given.keys():
            raise UsageError(f"{model} needs at least an input and an output price")
        rate = given["input"]
        base = Price(rate, given["output"], rate * 1.25, rate * 2, rate / 10)
        base = base._replace(regional=1) if re.search(_REGIONAL, model) else base
    return base.for_id(model)._replace(**given)
