import hashlib
import re
from functools import cache
from itertools import islice

import pytest

from evalscope_niah.core.cell import LANGUAGES
from evalscope_niah.tasks.synthetic.base import list_words
from evalscope_niah.tasks.synthetic.latent import NAMES, PAIRS
from evalscope_niah.text.generated.prose import VERSION, noise, prose
from tests.support.solvers import KNOWLEDGE

both_languages = pytest.mark.parametrize("language", LANGUAGES)

# Stored recipes are rendered again from these texts. A change needs a new VERSION.
GOLDEN = {
    (1, "english"): "3478a64164962080",
    (1, "chinese"): "74a50b7e7e7daba2",
}


@cache
def long_text(language):
    return "".join(islice(prose(language, 0), 3000))


@both_languages
def test_the_text_of_a_seed_never_changes(language):
    text = long_text(language) + next(prose(language, 7)) + next(noise(language, 0)) + next(noise(language, 7))
    assert hashlib.sha256(text.encode()).hexdigest()[:16] == GOLDEN[VERSION, language]


@both_languages
def test_seeds_give_different_texts(language):
    assert len({next(prose(language, seed)) for seed in range(50)}) == 50


@both_languages
def test_no_sentence_repeats_within_128k_tokens(language):
    text = long_text(language)
    words = len(text.split()) if language == "english" else len(text) / 2
    assert words > 128_000
    sentences = re.split(r"(?<=[.?。？])\s*", text.strip())
    assert len(set(sentences)) == len(sentences)


@both_languages
def test_paragraphs_are_well_formed(language):
    for paragraph in islice(prose(language, 3), 500):
        assert re.fullmatch(r"[^a-z\s][^\n{}|/]+[.。]\n\n", paragraph)
        assert not re.search(
            r"  | [,.]|[.?] [a-z]|\b(\w+) \1\b" if language == "english" else r"[ A-Za-z,.]", paragraph
        )


@both_languages
def test_nothing_in_it_passes_for_a_needle(language):
    text = long_text(language) + next(noise(language, 0))
    forbidden = [
        *NAMES[language],
        *(pair.topic for pair in PAIRS[language]),
        *KNOWLEDGE.values(),
        *("sandwich", "Dolores", "Francisco", "pizza", "figs", "prosciutto", "cheese", "secret", "code", "park"),
        *("苏州", "白塔", "风筝", "三明治", "公园", "披萨", "比萨", "密码", "口令", "秘密", "变量", "指向"),
    ]
    assert [word for word in forbidden if (rf" {word}" if word.isascii() else word) in text] == []
    assert not re.search(r"\d", text)
    assert not re.search(list_words(language).pattern, text)


@both_languages
def test_noise_repeats_a_few_short_sentences(language):
    lines = set(islice(noise(language, 2), 20))
    assert len(lines) == 1
    assert len(re.findall("[.。]", lines.pop())) == 5
