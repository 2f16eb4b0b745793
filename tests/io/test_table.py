import pytest

from toptwo.envs import EmpiricalArms

CLEAN = "arm,reward\nnorth,1.5\nsüd,4\nnorth,2.5\nsüd,4\n"


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "table.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        env = EmpiricalArms.from_csv(path, **{"bounds": (0, 10)} | options)
        return dict(zip(env.arms, env.means.tolist(), strict=True))

    return read


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\n\n,\n  \n"),
        CLEAN.replace("\n", ",,\n"),
        CLEAN.replace("\n", ",\n").replace("reward,", "reward"),
        CLEAN.replace("\n", ',"a, b; c\td"\n'),
        CLEAN.replace("arm,reward", ' "ARM", Reward '),
        CLEAN.replace("ü", "u\u0308", 1),
        "\ufeff" + CLEAN,
        "Trial, 2024; plots\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(",", ";"),
        ',reward,notes,arm\n0,1.5,"two\nlines",north\n1,4e0,,süd\n2,+2.5,,north\n',
    ],
    ids=ascii,
)
def test_as_people_save_it(read, content):
    assert read(content) == {"north": 2, "süd": 4}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings(read, encoding):
    with pytest.raises(ValueError, match="not utf-8 text.*--encoding"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == {"north": 2, "süd": 4}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("arm,reward\n", "At least two arms"),
        ("variety,yield\na,1\n", r"no header row.*\['variety', 'yield'\].*--arm"),
        ("arm,reward,Reward\na,1,2\n", "more than one column called 'reward'"),
        (b"PK\x03\x04\x14\x00", "workbook.*CSV"),
        (b"\xd0\xcf\x11\xe0\xa1", "workbook.*CSV"),
        ("arm,reward\na,1\n".encode("utf-16-le"), "UTF-16"),
        (CLEAN + "north,1,5\n", "line 6: .*decimal comma"),
        (CLEAN + 'north,"1,5"\n', "line 6: .*'1,5' has a decimal comma"),
        ("arm;reward\na;1,5\n", "line 2: .*decimal comma"),
        ("arm,reward,notes\na,1,5,\n", "line 2: .*decimal comma"),
        ("arm,reward,\na,1,5\n", "line 2: .*decimal comma"),
        (CLEAN + "Total,12\n", "line 6: 'Total' looks like a totals row"),
        (CLEAN + "north total,4\n", "line 6: .*totals row"),
        (CLEAN + "Average,3\n", "line 6: .*totals row"),
        (CLEAN + "Overall,30\n", "line 6: .*totals row"),
        (CLEAN + ",3\n", "line 6: .*has no arm"),
        (
            CLEAN + "North,3\n",
            r"line 6: .*'North' and 'north' \(line 2\) differ only in letter case",
        ),
        (CLEAN + "north.,3\n", "line 6: .*differ only"),
        (CLEAN + "nor\u200bth,3\n", "line 6: .*differ only"),
        ("alpha,3\n" + CLEAN, "line 1: .*the header is below it, on line 2"),
        (CLEAN + CLEAN, "line 6: the header is repeated"),
        (CLEAN + "Source: our farm\n", "line 6: .*too few cells"),
        (CLEAN + '"north,3\nsüd,1\n', "line 6: .*quotation mark"),
        (CLEAN + "north,n/a\n", "line 6: the reward 'n/a' is not a number"),
        (CLEAN + "north,1_0\n", "line 6: .*not a number"),
        (CLEAN + "north,nan\n", "line 6: the reward of arm 'north' is nan"),
        ("title\n\n" + CLEAN + "north,11\n", r"line 8: .*is 11.0.*\[0, 10\]"),
        (CLEAN + "west,\n", "Arm 'west' is empty"),
        ("arm,reward,Count\na,1,2\n", "--count count.*--no-count"),
    ],
    ids=lambda value: ascii(value)[-30:],
)
def test_a_message_names_the_cause(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_empty_rewards_are_left_out_and_reported(read):
    with pytest.warns(UserWarning, match=r"2 rows with an empty reward \(lines 6, 7\)"):
        assert read(CLEAN + "north,\nsüd, \n") == {"north": 2, "süd": 4}


def test_arms_that_only_sound_like_totals(read):
    assert read("arm,reward\nmean,1\nTotal Care,2\nmean,3\nTotal Care,2\n") == {
        "mean": 2,
        "Total Care": 2,
    }


def test_counts(read):
    content = "Plot,kg,count\na,1,3000000000\na,5,1e9\nb,2,1\nb,9,0\n"
    assert read(content, arm="plot", reward="KG", count="count") == {"a": 2, "b": 2}
    assert read(content, arm="plot", reward="KG", count=False) == {"a": 3, "b": 5.5}
    assert read("arm,count\na,1\nb,2\n", reward="count") == {"a": 1, "b": 2}
    for cell in "", "-1", "0.5", "1.000", "1e18":
        with pytest.raises(ValueError, match="line 3: the count"):
            read(f"arm,reward,n\na,1,1\nb,1,{cell}\n", count="n")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count": "n"}, ValueError, "no column called 'n'"),
        ({"count": True}, TypeError, "count must be the name"),
        ({"reward": "Arm"}, ValueError, "a column of its own"),
        ({"encoding": "klingon"}, ValueError, "Unknown encoding 'klingon'"),
    ],
)
def test_bad_options(read, options, error, message):
    with pytest.raises(error, match=message):
        read(CLEAN, **options)
