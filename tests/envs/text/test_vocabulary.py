import gymnasium as gym
import pytest
from hypothesis import given
from hypothesis import strategies as st

from verbgym.envs.text.vocabulary import Vocabulary, split_symbols

NAMES = ["red potato", "potato", "pork chop", "chop", "bbq", "jalapeño", "frosted-glass door"]
MARKS = st.text("\"'“”«»()[]<>*_`,;:!?./-—…& \t\r\n\u00a0\u200b", min_size=1, max_size=3)


@given(st.sampled_from(NAMES), MARKS, MARKS, st.sampled_from([str.lower, str.upper, str.title]), st.data())
def test_a_name_is_found_whatever_its_case_spacing_and_neighbours(name, before, after, case, data):
    written = case(name).replace(" ", data.draw(st.sampled_from([" ", "  ", "\r\n", "\u00a0"])))
    symbols = split_symbols(f"now{before}{written}{after}s", NAMES)
    assert [symbol for symbol in symbols if symbol in NAMES] == [name]


def test_a_name_is_not_found_inside_a_word_and_is_found_however_its_accent_is_encoded():
    text = "Chop chopped potatoes, pork chop and jalapen\u0303o"
    assert split_symbols(text, NAMES) == ["chop", "chopped", "potatoes,", "pork chop", "and", "jalapeño"]


@pytest.mark.parametrize(
    "text",
    [
        'Take the "red potato", and chop it (the potato)! Then: the bbq.',
        "Use the potato's skin; a 'pork chop' or a **potato** will do.",
        "Pre-chop the “potato” - or a potato-like [jalapeño]?",
    ],
)
def test_symbols_are_joined_as_they_were_written(text):
    symbols = split_symbols(text, NAMES)
    vocabulary = Vocabulary.build([""], symbols, [])
    assert vocabulary.join(vocabulary.ids[symbol] for symbol in symbols) == text


def test_control_codes_are_escaped_and_hide_no_name():
    assert split_symbols("\x1b[2J \x07potato\x9b", NAMES) == [r"\x1b[2J", r"\x07", "potato", r"\x9b"]


def test_the_plain_recipe_keeps_its_symbols():
    env = gym.make("TextWorldCooking-D2-v0")
    symbols = [env.unwrapped.vocabulary[i] for i in env.reset(options={"task": 0})[0]["instruction"]]
    assert "|".join(symbols) == (
        "your|goal|is:|Recipe|#1|---------|Gather|all|following|ingredients|and|follow|the|directions|to|prepare"
        "|this|tasty|meal|.|Ingredients:|banana|Directions:|chop|the|banana|fry|the|banana|prepare|meal"
    )
