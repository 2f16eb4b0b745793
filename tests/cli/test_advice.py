"""Each command or flag that a message suggests does what the message says."""

import re

import numpy as np
import pytest

from toptwo import SequentialTest

import exports
from exports import COUNTS, as_csv, kinds

_rng = np.random.default_rng(0)
SPEND = _rng.exponential(40, 6000).round() * (_rng.random(6000) < [0.05, 0.15] * 3000)
REVENUE = as_csv("arm reward", zip("ab" * 3000, SPEND, strict=True))
TIMES = as_csv("arm reward", zip("ab" * 40, _rng.normal([50, 70] * 40, 3).round(2), strict=True))
RATES = "arm,n,won\nnow,20000,600\nshort,20000,640\nphoto,9000,280\nbare,20000,570\n"
WON = "--successes won --trials n"


@pytest.mark.parametrize(
    "log",
    [
        # k6, JMeter and a mail tool, whose likeliest columns are not the ones to compare.
        "metric_name,timestamp,metric_value,name,status\nhttp_reqs,1700000000,1,home,200\n",
        "timeStamp,elapsed,label,responseMessage,success,bytes\n1700000000000,31,home,OK,true,9\n",
        "Title,Subject,Successful Deliveries,Total Opens,Unique Opens\nMay,Hello,900,700,300\n",
        # The first rows hold only words.
        "Email,Variant,Opened,Clicks\nann,old,N,\nbo,new,N,\ncy,new,Y,2\ndi,old,N,\n",
        "Campaign report\n\nEmail;Variant;Opened\nann;old;N\nbo;new;N\ncy;new;NA\ndi;old;N\n",
        "oak,elm\n1,2\n4,9\n",
    ],
)
def test_a_missing_column_lists_the_header_in_order_and_guesses_none(cli, log):
    header = log.removeprefix("Campaign report\n\n").splitlines()[0]
    names = re.split("[,;]", header)
    status, _, err = cli("analyze log.csv", log)
    listing, advice = err.split("The columns are ")[1].split(". ", 1)
    assert (status, listing) == (2, ", ".join(map(repr, names)))
    assert not set(names) & set(re.findall(r"--[\w-]+ '?(\w+)", advice))


@pytest.mark.parametrize("flags", ["", "--bounds 0 100", "--quantile 0.5", "--family gaussian"])
def test_revenue_that_is_mostly_zeros_is_sent_to_clipping(cli, flags):
    said = " ".join(cli(f"analyze log.csv {flags}", REVENUE)[1:]).split("toptwo 0.")[0]
    assert re.search("--bounds (LOW HIGH|0 500)", said)
    assert "--clip" in said
    assert not re.search("--quantile|--epsilon", said)
    assert cli("analyze log.csv --bounds 0 200 --clip --json", REVENUE)[1]["accepted"] == ["b"]


@pytest.mark.parametrize("flags", ["", "--bounds 0 1e6"])
def test_each_family_that_is_offered_decides(cli, flags):
    said = " ".join(cli(f"analyze log.csv {flags}", TIMES)[1:])
    offers = re.findall(r"--family \w+|--quantile [\d.]+\d", said)
    assert len(offers) == (1 if flags else 2)
    for offer in offers:
        assert cli(f"analyze log.csv {offer} --json", TIMES)[1]["accepted"] == ["b"]


@pytest.mark.parametrize("flags", ["", "--top 2", "--control now", "--beat 0.031"])
@pytest.mark.parametrize("direction", ["", "--minimize"])
def test_the_epsilon_that_is_offered_gives_the_answer_that_it_names(cli, flags, direction):
    command = f"analyze log.csv {WON} {flags} {direction}"
    pattern = r"(--epsilon \S+) ends it now(?: in favour of (.*)|, with no winner)\."
    offer, answer = re.search(pattern, cli(command, RATES)[1]).groups()
    found = cli(f"{command} {offer} --json", RATES)[1]
    assert (found["stopped"], ", ".join(found["answer"])) == (True, answer or "")


def test_no_epsilon_is_offered_that_would_fail_a_variant_within_its_guardrail(cli):
    times = np.random.default_rng(0).lognormal(np.log([100, 100.5] * 150), 0.15)
    log = as_csv("arm reward", zip(["old", "new"] * 150, times, strict=True))
    text = cli("analyze log.csv --quantile 0.5 --minimize --control old --within 5%", log)[1]
    assert text.startswith("Undecided")
    assert "--epsilon" not in text


def test_the_epsilon_that_is_offered_for_a_saved_experiment(cli):
    SequentialTest().fit_summary(["a", "b"], [0.3, 0.31], counts=[900, 900]).save("s.toptwo")
    (offer,) = re.findall(r"--epsilon \S+", cli("analyze s.toptwo")[1])
    assert cli(f"analyze s.toptwo {offer} --json")[1]["stopped"]


def test_one_group_alone_has_the_verdict_that_it_had_among_the_rest(cli):
    log = "land,arm,n,won\nuk,a,900,400\nuk,b,900,470\nfr,a,900,400\nfr,b,900,405\n"
    text = cli(f"analyze log.csv {WON} --by land", log)[1]
    assert "needs the same groups at every look" in text
    (offer,) = re.findall(r"--delta [\d.]+", text)
    alone = cli(f"analyze log.csv {WON} --where land=uk {offer} --json", log)[1]
    among = cli(f"analyze log.csv {WON} --by land --json", log)[1]["groups"][0]
    assert (alone["threshold"], alone["stopped"]) == (among["threshold"], among["stopped"])


@pytest.mark.parametrize(
    ("make", "flags"),
    [
        (exports.page_views, "--bounds 0 1"),
        (lambda rng: exports.days(rng, is_running=True), COUNTS),
    ],
)
def test_the_flag_that_a_warning_names_clears_it(make, flags):
    text = make(np.random.default_rng(0))
    (warning,) = exports.analyze(text, flags)["warnings"]
    offer = re.search(r"--(cumulative|[\w-]+ \w+)", warning["message"])[0]
    assert kinds(exports.analyze(text, f"{flags} {offer}")) == []


def test_the_command_of_a_plan(cli):
    command = cli("plan --expect 0.1 0.2 --control A --split A=1 B=1 --json")[1]["command"]
    log = "arm,successes,trials\nA,100,1000\nB,200,1000\n"
    command = command.replace("toptwo", "").replace("results.csv", "log.csv")
    assert cli(f"{command} --json", log)[1]["accepted"] == ["B"]
