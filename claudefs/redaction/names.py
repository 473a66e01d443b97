"""Keywords: what a name, such as `DB_PASSWORD_PROD` or `tokenCount`, says about its value."""

from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from claudefs.redaction.spans import cues_in, lowered, places_of, regex


class Kind(IntEnum):
    """How surely a name means a secret. The less sure, the more its value must look like one."""

    POSSIBLE = 1  # `key`, `login`
    LIKELY = 2  # `auth`, `STRIPE_KEY`
    KEY = 3  # `token`, `api_key`
    PASSWORD = 4


class Name(NamedTuple):
    start: int
    end: int
    kind: Kind


# These count even within a word, since many languages inflect a word or join it to the next.
_FOREIGN = {
    Kind.PASSWORD: """
        passwort kennwort wachtwoord contraseña contrasena senha palavra-passe mot_de_passe mdp
        lösenord adgangskode passord salasana hasło haslo heslo jelszó parola şifre kata_sandi
        mật_khẩu парол κωδικός パスワード 暗証番号 密码 密碼 口令 비밀번호 암호 पासवर्ड รหัสผ่าน
        パスフレーズ סיסמ المرور كلمة_السر
    """,
    Kind.KEY: """
        schlüssel geheim sleutel clave clé chave chiave jeton segredo segreto klucz anahtar nyckel
        ключ токен секрет トークン シークレット apiキー アクセスキー 秘密鍵 密钥 秘钥 密鑰 金鑰 令牌
        토큰 시크릿 api_키
    """,
    Kind.LIKELY: "zugangsdaten identifiants 認証情報 キー 凭证",
}
_FOREIGN_KINDS = {
    word.replace("_", " "): kind for kind, words in _FOREIGN.items() for word in words.split()
}
# Every keyword holds one of these, in lower case.
_CUES = (
    "pass", "pw", "secret", "token", "key", "auth", "cred", "cookie", "sig", "pat", "pin", "psk",
    "bearer", "login", "log in", "logged in", "jwt", "securestring", "mnemonic",
    "phrase", "code", *_FOREIGN_KINDS,
)  # fmt: skip
_ASCII_CUES = tuple(filter(str.isascii, _CUES))
# These are common inside other words.
_ONLY_AS_WORDS = r"(?<![a-z]) (?: sig | pat | pin | clé | mdp ) (?![a-z]) | (?<=[kpsy].)code"
_SHORT_CUES = ("sig", "pat", "pin", "clé", "mdp", "code")

# Each pattern is searched for in the name's words, in lower case and joined by underscores.
_KINDS = {
    Kind.PASSWORD: r"""
        pass_?(?: words? | wd | phrase | code ) | (?: seed | recovery ) _phrase | unlock_code
      | (?<![a-z]) (?: pw | psk | pin_code | mnemonic | to_secure_string )
      | (?<![a-z]) (?:
            db | database | mysql | pg | postgres | redis | mongo | rabbitmq | ssh | ftp | smtp
          | mail | email | ldap | proxy | vpn | wifi | admin | root | user | auth | key | store
          | keystore | require | default | sudo | become | bind | vault
        ) _? (?: pass | pwd? )
    """,
    Kind.KEY: r"""
        (?: api | access | secret | private | priv | account | auth | app | client | master
          | signing | encryption | crypto | license | licence | subscription | service | shared
          | consumer | admin | deploy | webhook | hmac | aes | jwt | product | recovery
        ) _?key
      | secret | token | bearer | authorization | (?: recovery | backup | access ) _codes?
    """,
    Kind.LIKELY: r"""
        (?<![a-z]) (?: pass | pwd | (?<=_)pat | auth | creds? | credentials? | cookie )
      | secrets | credencia(?:les|is) | vault_login | (?: api | access | auth ) _? (?:keys|tokens)
    """,
    Kind.POSSIBLE: r"""
        (?<![a-z]) (?: keys? | sig | jwt | log_?in | logged_in | authenticat[a-z]+ ) | tokens
    """,
}
_HARMLESS = r"""
    (?<![a-z]) (?:
        (?: public | pub | publishable | primary | foreign | sort | partition | cache | idempotency
          | host | gpg | object | row | site ) _key
      | (?: page | next | continuation | cancellation | cancel | max | min | num | total | eos | bos
          | pad | unk | input | output | design | invalid ) _token
    )
  | _ (?:
        file | filename | path | dir | url | uri | endpoint | host | port | domain | name | ids
      | (?<!secret_) id | arn | ref | env | var | field | label | prefix | type | kind | method
      | mode | provider | count | length | len | size | limit | usage | ttl | timeout | expiry
      | expires | at | regex | pattern | policy | format | version | fingerprint | error | message
      | prompt | stdin | user | username | algorithm | commit | sha | branch | model | encoding
      | py | go | rs | [jt]sx? | java | rb | cs | md | html     # a file that is about secrets
    ) $
"""
# Suffixes that do not change what a name means.
_NEUTRAL_END = r"""(?:_(?:
    [0-9]+ | v | prod | production | dev | development | stage | staging | test | qa | local | live
  | old | new | backup | primary | secondary | base | value | str | string | plain | raw | b | hex
  | confirm | confirmation | txt
))*"""
_CONSTANT_KEY = r"(?:[A-Z0-9]+_)+ KEY (?:_[A-Z0-9]+)* | PAT"  # as in a variable of the environment
_NAME_CHARACTERS = "abcdefghijklmnopqrstuvwxyz0123456789_-."
# The word before one of these changes its meaning, as in "API key" and "cache key".
_VAGUE = ("key", "token", "code", "codes", "phrase", "login")
_LONGEST = 60


def names_in(text: str, lower: str) -> list[Name]:
    """The keywords in a text, in their order."""
    names = set()
    for cue in cues_in(lower, _ASCII_CUES if text.isascii() else _CUES):
        for place in places_of(cue, lower):
            if cue in _SHORT_CUES and not regex(_ONLY_AS_WORDS).match(lower, place):
                continue
            reach = max(place - _LONGEST, 0)
            start = reach + len(lower[reach:place].rstrip(_NAME_CHARACTERS))
            start += lower.endswith(("\\n", "\\t"), 0, start + 1)
            rest = lower[place + len(cue) : place + _LONGEST]
            end = place + len(cue) + len(rest) - len(rest.lstrip(_NAME_CHARACTERS))
            end -= lower[end - 1] == "."
            name = text[start:end]
            if lower[start:end] in _VAGUE and lower.endswith(" ", 0, start):
                before = lower[reach : start - 1]
                name = f"{before[len(before.rstrip(_NAME_CHARACTERS)) :]} {name}"
            if kind := kind_of_name(name):
                names.add(Name(start, end, kind))
    return sorted(names)


def words_of(name: str) -> str:
    """A name of any convention in lower case, with underscores between its words."""
    return "_".join(regex(r"[A-Z]+(?![a-z]) | [A-Z]?[a-z]+ | [0-9]+").findall(name)).lower()


def is_foreign(name: str) -> bool:
    """Whether a keyword is not English, and so more likely prose than the name of a setting."""
    return lowered(name).endswith(tuple(_FOREIGN_KINDS))


@lru_cache(4096)
def kind_of_name(name: str) -> Kind | None:
    """The kind of secret that goes by a name, if any does."""
    name = name[-2 * _LONGEST :]
    words = words_of(name)
    if regex(_HARMLESS).search(words):
        return None
    if regex(r"(?i: (?:card|sim|user|admin|device) _ pin ) | PIN").fullmatch(name):
        return Kind.PASSWORD
    lower = lowered(name)
    kinds = [kind for word, kind in _FOREIGN_KINDS.items() if word in lower]
    if regex(_CONSTANT_KEY).fullmatch(name):
        kinds.append(Kind.LIKELY)
    for kind, source in _KINDS.items():
        for match in regex(rf"(?:{source})(?![a-z])").finditer(words):
            is_last = regex(_NEUTRAL_END).fullmatch(words, match.end())
            kinds.append(kind if is_last else Kind.LIKELY if kind >= Kind.KEY else Kind.POSSIBLE)
    return max(kinds, default=None)
