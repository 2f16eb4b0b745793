from toptwo._utils.text import format_table, printable, shorten


def test_only_controls_are_escaped():
    assert printable("10\xa0kg می\u200cرود") == "10\xa0kg می\u200cرود"
    assert printable("a\x1b[31m\n\u202e") == r"a\x1b[31m\n\u202e"


def test_names_always_differ():
    labels = ["a" * 40 + one + "b" * 40 + two + "c" * 40 for one in "12" for two in "34"]
    assert len(set(shorten([*labels, 1, "1"], 32))) == 6


def test_one_huge_label_does_not_pad_every_row():
    lines = format_table(["arm", "n"], [["x" * 10_000, 1], ["y", 2]]).splitlines()
    assert max(map(len, lines)) < 70
