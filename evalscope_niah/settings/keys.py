"""Where a config may hold a key, and how it is written down without one."""

import re
from collections.abc import Callable, Iterator
from typing import Any

MASK = "**********"
"""As EvalScope writes it into the config that it saves with a run."""
VARIABLE = re.compile(r"\$\{(\w+)\}")

# Beside a variable there may be a user's name, a scheme such as Bearer, and other short words.
_BESIDE_A_VARIABLE = re.compile(r"(?:[\w.-]+:)?(?:[^A-Za-z\d]|(?:[A-Za-z]{1,7}|[A-Za-z\d]{1,2})(?![A-Za-z\d]))*")
_URL = re.compile(
    r"(?P<scheme>\w+://)?(?:(?P<user>[^?]*[^/?])@)?(?P<host>[^/?#]*)(?P<path>[^?#]*)(?P<query>.*)", re.DOTALL
)
# A key in a path looks like any other name, so only the words of well-known APIs are shown.
_PATH_WORDS = (
    r"v?\d{1,2}(?:(?:alpha|beta)\d?)?|api|ai|anthropic|beta|chat|coding|compat|compatible|completions|deployments"
    r"|embeddings|endpoints|engines|gateway|inference|litellm|llama|llm|messages|mode|models?|ollama|openai|openapi"
    r"|paas|proxy|responses|serving|sglang|vllm"
)
_PLAIN_SEGMENT = re.compile(rf"(?:{_PATH_WORDS})(?:[-_](?:{_PATH_WORDS}))*", re.IGNORECASE)
_SENT_WITH_A_REQUEST = re.compile(r"(?:^|_)(?:headers|query|query_params)$")
_CREDENTIAL = re.compile(
    r"cred|secret|passw|passphrase|auth(?!or(?!i))|cookie|key(?!word)|token(?!iz)|bearer|jwt"
    r"|signature|(?:^|_)(?:pass|pwd)(?:$|_)"
)
_NO_CREDENTIAL = re.compile(r"cache_key$|(?:^|_)(?:bos|eos|pad|unk|stop|start|end|special)_token")
# Under these names a number is a count or an id, such as `max_tokens`.
_OF_TOKENS = re.compile(r"token|key", re.IGNORECASE)
_KEY_BY_ITS_FORM = re.compile(r"(?:Bearer |sk-)\S{8,}\Z")
_ADDRESS = re.compile(r"(?:https?://|\w+://[^/\s]*@)\S+\Z")


class Expanded(str):
    """A value in which ${NAME} was replaced from the environment."""

    typed: str
    variables: dict[str, str]


def expanded(typed: str, value_of: Callable[[str], str]) -> str:
    variables = {match[0]: value_of(match[1]) for match in VARIABLE.finditer(typed)}
    if not variables:
        return typed
    text = Expanded(VARIABLE.sub(lambda match: variables[match[0]], typed))
    text.typed, text.variables = typed, variables
    return text


def masked_url(url: str) -> str:
    return str(with_keys_replaced(url, _masked, "api_url"))


def masked(config: Any, mask: str = MASK) -> Any:
    """A config, or a part of one, with every possible key masked. A ${NAME} stays as it was typed."""
    return with_keys_replaced(config, lambda key: _masked(key, mask))


def with_masked_addresses(arguments: dict[str, Any]) -> dict[str, Any]:
    """Our own settings or a task's arguments, with the possible keys in their addresses masked."""
    return dict(_with_addresses_replaced(arguments, _masked))


def keys_in(config: Any) -> list[str]:
    found: list[str] = []

    def note(key: str) -> str:
        found.append(key)
        return key

    with_keys_replaced(config, note)
    return found


def with_keys_replaced(value: Any, replace: Callable[[str], str], name: str = "", is_key: bool = False) -> Any:
    """Calls `replace` for the values of headers, queries and credentials, and for the parts of addresses."""
    if isinstance(value, dict):
        if name == "dataset_args":
            return _with_addresses_replaced(value, replace)
        if name == "properties" and not is_key:  # Those of a JSON schema only describe fields.
            return value
        return {
            inner: with_keys_replaced(item, replace, str(inner), is_key or _holds_keys(str(inner)))
            for inner, item in value.items()
        }
    if isinstance(value, list | tuple):
        return [with_keys_replaced(item, replace, name, is_key) for item in value]
    if isinstance(value, str) and (is_key or _KEY_BY_ITS_FORM.match(value)):
        return replace(value)
    if is_key and type(value) is int and not _OF_TOKENS.search(name):
        replaced = replace(str(value))
        return value if replaced == str(value) else replaced
    if isinstance(value, str) and (name.endswith("api_url") or _ADDRESS.match(value)):
        return _joined([replace(part) if may_be_a_key else part for part, may_be_a_key in _url_parts(value) if part])
    return value


def _joined(parts: list[str]) -> str:
    """The parts as one text, which is `Expanded` if one of them is."""
    variables = {name: text for part in parts if isinstance(part, Expanded) for name, text in part.variables.items()}
    if not variables:
        return "".join(parts)
    typed = "".join(part.typed if isinstance(part, Expanded) else part for part in parts)
    return expanded(typed, lambda name: variables.get(f"${{{name}}}", ""))


def _with_addresses_replaced(value: Any, replace: Callable[[str], str]) -> Any:
    """Replaces keys in `embedding_api_url` only, since users' records and needles may have any names."""
    if not isinstance(value, dict):
        return value
    return {
        name: with_keys_replaced(item, replace, name)
        if name == "embedding_api_url"
        else _with_addresses_replaced(item, replace)
        for name, item in value.items()
    }


def _holds_keys(name: str) -> bool:
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|\W", "_", name).lower()
    return bool(_SENT_WITH_A_REQUEST.search(words) or (_CREDENTIAL.search(words) and not _NO_CREDENTIAL.search(words)))


def _url_parts(url: str) -> Iterator[tuple[str, bool]]:
    """The address in pieces, each with whether it may be a key."""
    parts = _URL.fullmatch(url)
    assert parts
    yield parts["scheme"] or "", False
    if parts["user"]:
        yield from [(parts["user"], True), ("@", False)]
    yield parts["host"], False
    for segment in parts["path"].split("/")[1:]:
        yield from [("/", False), (segment, not _PLAIN_SEGMENT.fullmatch(segment))]
    for opening, value in re.findall(r"([?&#](?:[\w.-]+=)?)([^&#]*)", parts["query"]):
        yield from [(opening, False), (value, True)]


def _masked(key: str, mask: str = MASK) -> str:
    is_from_the_environment = VARIABLE.search(key) and _BESIDE_A_VARIABLE.fullmatch(VARIABLE.sub(" ", key))
    return key if not key or is_from_the_environment else mask
