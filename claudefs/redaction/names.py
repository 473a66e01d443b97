"""What a name, such as `DB_PASSWORD_PROD` or `tokenCount`, says about its value."""

from enum import Enum, auto
from functools import lru_cache

from claudefs.redaction.scanning import regex

# Every name that has a kind holds one of these, in lower case.
CUES = ("pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "sig", "_pat")


class Kind(Enum):
    """The kinds of secret. The less a name says, the more its value must look like one."""

    PASSWORD = auto()  # it may be any word
    KEY = auto()  # it is a secret unless it reads as code
    LIKELY = auto()  # it is a secret if it mixes letters and digits
    POSSIBLE = auto()  # it is a secret if it is long and random
    AUTHORIZATION = auto()  # a scheme, and then the secret
    COOKIE = auto()


_WORD = r"[A-Z]+(?![a-z]) | [A-Z]?[a-z]+ | [0-9]+"

# Each pattern is searched for in the name's words, in lower case and joined by underscores.
_KINDS = {
    Kind.AUTHORIZATION: r"authorization | (?<![a-z]) auth_header",
    Kind.PASSWORD: r"""
        pass_?(?: words? | wd | phrase | code )
      | (?<![a-z]) (?:
            db | database | mysql | pg | postgres | redis | mongo | rabbitmq | ssh | ftp | smtp
          | mail | email | ldap | proxy | vpn | wifi | admin | root | user | auth | key | store
          | keystore | require | default
        ) _? (?: pass | pwd? )
    """,
    Kind.KEY: r"""
        secret | token
      | (?: api | access | secret | private | priv | account | auth | app | client | master
          | signing | encryption | crypto | license | licence | subscription | service | shared
          | consumer | admin | deploy | webhook | hmac | aes | jwt
        ) _?key
    """,
    Kind.LIKELY: r"""
        (?<![a-z]) (?: pass | pwd? | (?<=_)pat | auth | creds? | credentials? )
      | secrets | (?: api | access | auth ) _? (?: keys | tokens )
    """,
    Kind.COOKIE: r"cookie",
    Kind.POSSIBLE: r"(?<![a-z]) (?: keys? | sig ) | tokens | amz_signature",
}
_HARMLESS_START = r"""(?<![a-z]) (?:
    (?: public | pub | publishable | primary | foreign | sort | partition | cache | idempotency
      | host | gpg | object | row ) _key
  | (?: page | next | continuation | cancellation | cancel | max | min | num | total | eos | bos
      | pad | unk ) _token
)"""
_HARMLESS_END = r"""_(?:
    file | filename | path | dir | url | uri | endpoint | host | port | domain | name | id | ids
  | arn | ref | env | var | field | label | prefix | type | kind | method | mode | provider
  | count | length | len | size | limit | usage | ttl | timeout | expiry | expires | at
  | regex | pattern | policy | format | version | fingerprint | error | message | prompt | stdin
)$"""
# After these a name means what it meant without them.
_NEUTRAL_END = r"""(?:_(?:
    [0-9]+ | v | prod | production | dev | development | stage | staging | test | qa | local | live
  | old | new | backup | primary | secondary | base | value | str | string | plain | raw | b | hex
  | confirm | confirmation
))*"""
_CONSTANT_KEY = r"(?:[A-Z0-9]+_)+ KEY (?:_[A-Z0-9]+)*"  # as in a variable of the environment


@lru_cache(4096)
def kind_of_name(name: str) -> Kind | None:
    """The kind of secret that goes by a name, if any does."""
    if not any(cue in name.lower() for cue in CUES):
        return None
    words = "_".join(regex(_WORD).findall(name)).lower()
    if regex(_HARMLESS_END).search(words) and not words.endswith("secret_id"):  # Vault's is one
        return None
    if regex(_HARMLESS_START).search(words):
        return None
    result = None
    for kind, source in _KINDS.items():
        for match in regex(rf"(?:{source})(?![a-z])").finditer(words):
            if kind is Kind.POSSIBLE:
                return Kind.LIKELY if regex(_CONSTANT_KEY).fullmatch(name) else result or kind
            if regex(_NEUTRAL_END).fullmatch(words, match.end()):
                return kind
            is_telling = kind in (Kind.PASSWORD, Kind.KEY)
            result = result or (Kind.LIKELY if is_telling else Kind.POSSIBLE)
    return result
