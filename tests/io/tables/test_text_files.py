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
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("north", '"north" ').replace(",4", ',"4" '),
        CLEAN.replace("reward", 'reward,"wrapped\nname"'),
        CLEAN.replace("reward", "reward,answer").replace("1.5", '1.5,"Sure:\n1,2,3\n4,5,6"'),
        CLEAN.replace("reward", "reward,answer").replace("1.5", "1.5," + "x" * 200_000),
        "sep=;\n" + CLEAN.replace(",", ";"),
        ',reward,notes,arm\n0,1.5,"two\nlines",north\n1,4e0,,süd\n2,+2.5,,north\n',
    ],
    ids=lambda content: ascii(content)[:60],
)
def test_as_people_save_it(read, content):
    assert read(content) == {"north": 2, "süd": 4}


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16"])
def test_other_encodings(read, encoding):
    with pytest.raises(ValueError, match="not utf-8 text.*`encoding`"):
        read(CLEAN.encode(encoding))
    assert read(CLEAN.encode(encoding), encoding=encoding) == {"north": 2, "süd": 4}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("arm,reward\n", "At least two arms"),
        ("variety,yield\na,1\n", "'variety', 'yield'.*`arm` and `reward`"),
        ("arm,reward,Reward\na,1,2\n", "more than one column called 'reward'"),
        (b"PK\x03\x04\x14\x00", "workbook.*CSV"),
        (b"\xd0\xcf\x11\xe0\xa1", "workbook.*CSV"),
        ("arm,reward\na,1\n".encode("utf-16-le"), "UTF-16"),
        (CLEAN + "north,1,5\n", "line 6: .*decimal comma"),
        (CLEAN + 'north,"1,5"\n', "line 6: .*'1,5' does not go with '1.5'.*decimal"),
        ("arm;reward\na;1,500\nb;2\n", "line 2: .*two readings.*decimal"),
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
        (CLEAN + "north,lost\n", "line 6: the reward 'lost' is not a number"),
        (CLEAN + "north,3%\n", "line 6: .*'3%' is in %, and others"),
        ("arm,reward\na,$1\nb,€2\n", "line 3: .*is in €, and others"),
        ("arm,reward\na,$1\nb,-\n", "line 3: .*may mean 0 or unknown"),
        ('arm,reward,notes\na,1,"\nc,0,wet\nb,1,"\nb,1,\n', "line 2: .*swallows"),
        ('arm,reward,notes\na,1,"12 in\nb,0,\nb,1,\n', "line 2: .*swallows"),
        ('arm,reward,"notes\na,1,x\nb,0,5"\na,0,\nb,1,\n', "line 1: .*swallows"),
        ("day,arm,reward\n1,a,1\n1,b,2\nTotal,a,1\n", "line 4: 'Total' looks like a totals"),
        (CLEAN + "north,1_0\n", "line 6: .*not a number"),
        (CLEAN + "north,inf\n", "line 6: the reward of arm 'north' is inf"),
        ("title\n\n" + CLEAN + "north,11\n", r"line 8: .*is 11.0.*\[0, 10\]"),
        (CLEAN + "west,\n", "Arm 'west' is empty"),
        ("arm,reward,Count\na,1,2\n", "repeats='count'.*count=False"),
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
    assert read(content, arm="plot", reward="KG", repeats="count") == {"a": 2, "b": 2}
    assert read(content, arm="plot", reward="KG", count=False) == {"a": 3, "b": 5.5}
    assert read("arm,count\na,1\nb,2\n", reward="count") == {"a": 1, "b": 2}
    for cell in "", "-1", "0.5", "1.000", "1e18":
        with pytest.raises(ValueError, match="line 3: the (count|repeats)"):
            read(f"arm,reward,n\na,1,1\nb,1,{cell}\n", repeats="n")


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"count": "n"}, ValueError, "does not go with `reward`.*repeats='n'"),
        ({"repeats": "n"}, ValueError, "no column called 'n'"),
        ({"repeats": True}, TypeError, "repeats must be the name"),
        ({"reward": "Arm"}, ValueError, "a column of its own"),
        ({"encoding": "klingon"}, ValueError, "Unknown encoding 'klingon'"),
    ],
)
def test_bad_options(read, options, error, message):
    with pytest.raises(error, match=message):
        read(CLEAN, **options)


@pytest.mark.parametrize(
    ("cells", "mean"),
    [
        (["TRUE", "false", "Yes", "no"], 0.5),
        (["3.5%", "0", "7 %"], 0.035),
        (["$1,200.50", "$0.50", "-$1"], 400),
        (["1.200,50 €", "799,50 €"], 1000),
        (["1,200,000", "1,000"], 600_500),
        (["1 200", "1\xa0800", "3'000"], 2000),
        (["1,00,000.5"], 100_000.5),
        (["1,5e3", "\u22125,0e2"], 500),
        (["4.000E+03", "2"], 2001),
        (["1.234", "2.346"], 1.79),
    ],
)
def test_numbers_with_one_reading(read, cells, mean):
    content = "arm\treward\nb\t0\n" + "".join(f"a\t{cell}\n" for cell in cells)
    assert read(content, bounds=(-1e7, 1e7))["a"] == pytest.approx(mean, rel=1e-15)


@pytest.mark.parametrize(
    ("content", "point", "comma"),
    [
        ('arm,reward\na,"1,250"\nb,7\n', 1250, 1.25),
        ("arm;reward\na;1.251\nb;7\n", 1.251, 1251),
        ("arm,reward\na,1.250\nb,7\n", 1.25, 1250),
    ],
)
def test_numbers_with_two_readings(read, content, point, comma):
    with pytest.raises(ValueError, match="line 2: .*two readings.*decimal"):
        read(content, bounds=(0, 9999))
    assert read(content, bounds=(0, 9999), decimal=".")["a"] == point
    assert read(content, bounds=(0, 9999), decimal=",")["a"] == comma


def test_missing_rewards_and_an_arm_called_na(read):
    rows = "".join(f"süd,{cell}\n" for cell in ["NA", "n/a", "NaN", "NULL", "#N/A"])
    with pytest.warns(UserWarning, match="Left out 6 rows"):
        assert read(CLEAN + rows + "NA,NA\n") == {"north": 2, "süd": 4}
    assert read(CLEAN + "NA,3\n")["NA"] == 3


def test_an_arm_called_sum_can_be_kept(read):
    content = "arm,reward\nsum,1\nmax,2\n"
    with pytest.raises(ValueError, match="totals row.*`arms`"):
        read(content)
    assert read(content, arms=["sum", "max"]) == {"sum": 1, "max": 2}


def test_where(read):
    content = "year,site,arm,reward\n2020,x,a,lost\n2021,x,a,1\n2021,Y,b,2\n2021,z,b,9\n"
    assert read(content, where={"Year": 2021, "site": ["x", "y"]}) == {"a": 1, "b": 2}
    with pytest.raises(ValueError, match=r"No row has 'w'.*\['x', 'Y', 'z'\]"):
        read(content, where={"year": 2021, "site": ["x", "w"]})


@pytest.mark.parametrize("title", ["", "Trial, 2024\n\n", "Scores,\n"])
def test_wide(read, title):
    assert read(title + "a,b\n1,5\n2,4\n6,\n3\n", wide=True) == {"a": 3, "b": 4.5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("plot,a,b\n7,1,5\n", "is the column 'plot' an arm"),
        (",a,b\n0,1,5\n", "is the column '' an arm"),
        ("lfd,a,b\n1,1,5\n2,1,4\n3,7,5\n", "is the column 'lfd' an arm"),
        ("who,a,b\nx,1,5\n", "'x', and not numbers.*`arms`"),
        ("a,b,Total\n1,5,6\n", "is the column 'Total' an arm"),
    ],
)
def test_wide_asks_about_other_columns(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, wide=True)
    assert list(read(content, wide=True, arms=["a", "b"])) == ["a", "b"]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1,5\n2,4\n", "looks like results"),
        ("a,\x01a\n", "differ only"),
        ("a,b\n1,2\n3,1\n1,1\n5,4\n", "the last row is the total"),
    ],
)
def test_wide_rows_that_are_not_what_they_seem(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content, wide=True)
