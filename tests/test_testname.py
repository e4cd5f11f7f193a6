import pytest
from hypothesis import given
from hypothesis import strategies as st

from shakedown.testname import TestName, base_name, from_reframe


def test_a_name_and_its_settings():
    name = TestName.parse("Ior %api=POSIX %flags=-a b=c %fill=5%")
    assert name == TestName("Ior", (("api", "POSIX"), ("flags", "-a b=c"), ("fill", "5%")))
    assert str(name.without(lambda key, _: key != "api").with_settings({"n": 2})) == (
        "Ior %api=POSIX %n=2"
    )
    assert base_name("STREAM triad %n=1") == "STREAM triad"


@given(st.text("ab %="))
def test_any_name_is_formatted_as_it_was_read(text):
    assert str(TestName.parse(text)) == text


@pytest.mark.parametrize(
    ("name", "extends"),
    [("T %n=1", True), ("T %n=1 %m=2", True), ("T %n=10", False), ("T", False), ("Tx %n=1", False)],
)
def test_only_whole_settings_extend_a_name(name, extends):
    assert TestName.parse(name).extends(TestName.parse("T %n=1")) is extends


def test_what_only_tells_repeats_apart_is_dropped():
    assert from_reframe("T %n=1 %.repeat_no=3 /0a1b2c3d") == "T %n=1"
