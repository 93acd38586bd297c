"""`sarbench compare` finds what changed, and nothing where nothing did."""

import itertools
import re
from collections import defaultdict
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from made_up import BASELINE, gated, made_up, stored, tables, traced
from markdown_it import MarkdownIt
from support import refused, sarbench

from sarbench.analysis.compare.agreement import agreement, host_speeds, sentences
from sarbench.analysis.compare.comparison import compare
from sarbench.analysis.compare.differences import differences
from sarbench.analysis.compare.moved_causes import with_causes
from sarbench.analysis.compare.summary import summary
from sarbench.analysis.csv_files import read_table
from sarbench.analysis.results import Results
from sarbench.analysis.tables.rounds import ROW
from sarbench.base.errors import UserError
from sarbench.base.paths import STUDY

TOY = "toy/array"
STORED = sorted(path.parent for path in STUDY.glob("results/reference/*/study.json"))


def steady(factors=None, variants=None, **keys):
    """A run with under 1% of noise. `factors` scales a label's times, or gives its failure."""

    def time(label, problem, job, number):
        factor = (factors or {}).get((label, problem), (factors or {}).get(label, 1))
        usual = 1e-3 * (1 + 0.002 * number) if label == BASELINE else 3e-3 * (1 - 0.002 * number)
        return factor if isinstance(factor, str) else factor * usual

    return made_up({TOY: {}} | (variants or {}), time, **keys)


def verdicts(a, b):
    cases, _ = compare(tables(a), tables(b))
    return dict(zip(cases["framework"], cases["verdict"], strict=True))


@pytest.mark.parametrize(
    ("factor", "verdict"),
    [(1, "unchanged"), (1.04, "unchanged"), (1.05, "undecided"), (1.07, "slower"), (0.9, "faster")],
)
def test_a_change_counts_from_five_percent(factor, verdict):
    assert verdicts(steady(), steady({TOY: factor})) == {"base": "unchanged", "toy": verdict}


EDITED = {BASELINE: {"source": "edited"}}
UPGRADED = {BASELINE: {"describe": {"c++": "99"}}}


@pytest.mark.parametrize(
    ("factors", "keys", "base", "toy"),
    [
        ({BASELINE: 1.3}, {"variants": EDITED}, "slower", "unchanged"),
        ({BASELINE: 0.7}, {"variants": EDITED}, "faster", "unchanged"),
        ({BASELINE: 1.3, TOY: 1.3}, {"variants": EDITED}, "slower", "slower"),
        ({BASELINE: 1.3, TOY: 1.3}, {"variants": UPGRADED}, "slower", "slower"),
        ({BASELINE: 1.3}, {}, "undecided", "undecided"),
        ({BASELINE: 0.7}, {}, "undecided", "undecided"),
        ({BASELINE: 1.3, TOY: 1.3}, {}, "undecided", "undecided"),
        ({BASELINE: 1.3, TOY: 1.6}, {}, "undecided", "slower"),
        ({BASELINE: 3, TOY: 3}, {"device": "other"}, "undecided", "unchanged"),
        ({BASELINE: 0.5, TOY: 0.6}, {"device": "other"}, "undecided", "slower"),
        ({BASELINE: 0.5}, {"device": "other", "variants": EDITED}, "undecided", "undecided"),
    ],
)
def test_the_baseline_neither_hides_a_change_nor_poses_as_one(factors, keys, base, toy):
    assert verdicts(steady(), steady(factors, **keys)) == {"base": base, "toy": toy}


def test_an_edit_to_one_workloads_baseline_counts_for_that_workload():
    def with_detect_apart(made, source):
        results = tables(made)
        table = results.measurements
        is_apart = table["problem"] == "detect"
        table.loc[is_apart, "workload"] = "other"
        table.loc[is_apart & (table["framework"] == "base"), "source"] = source
        return results

    problems = "calibrate", "detect"
    before = with_detect_apart(steady(problems=problems), "own")
    after = with_detect_apart(steady({(BASELINE, "detect"): 1.3}, problems=problems), "edited")
    cases = compare(before, after)[0].set_index(["framework", "problem"])["verdict"]
    assert cases["base", "detect"] == "slower"
    assert set(cases.drop(("base", "detect"))) == {"unchanged"}


@pytest.mark.parametrize(("source", "verdict"), [("edited", "slower"), ("same", "undecided")])
def test_a_noisy_baseline_does_not_hide_the_cost_of_new_code(source, verdict):
    def run(factor, source):
        def time(label, problem, job, number):
            return 1.5**number if label == BASELINE else factor + 0.01 * number

        return made_up({TOY: {"source": source}}, time)

    assert verdicts(run(1, "same"), run(1.2, source))["toy"] == verdict


def test_one_round_decides_nothing():
    assert verdicts(steady(rounds=1), steady({TOY: 5}, rounds=1))["toy"] == "undecided"


def test_shards_are_compared_with_the_whole():
    both = {"problems": ("echo", "detect")}
    shards = steady(run_id="one"), steady({TOY: 1.2}, problems=("detect",), run_id="two")
    cases, _ = compare(tables(steady(**both)), tables(*shards))
    assert len(cases) == 4
    assert cases.query("verdict == 'slower'")["problem"].tolist() == ["detect"]


def retimed(results, rounds):
    return SimpleNamespace(**vars(results) | {"rounds": rounds})


def decided(a, b):
    return [table.query("verdict in ('slower', 'faster')") for table in compare(a, b)]


@pytest.fixture(scope="module")
def many():
    """440 cases."""
    variants = {f"toy{number}/array": {} for number in range(10)}
    return tables(made_up(variants, lambda *_: 1e-3, problems=[f"p{n}" for n in range(40)]))


def host_bound(results, random, factor=1, between_processes=0.1, drift=True):
    """Each process is 10% off, each case 10% more, and the machine 15% for the whole run."""
    rounds = results.rounds
    process = rounds.groupby(["framework", "round"]).ngroup()
    machine = random.normal(0, 0.15 if drift else 0)

    def noise():
        shared = random.normal(0, between_processes, process.max() + 1)[process]
        return np.exp(machine + shared + random.normal(0, 0.1, len(rounds)))

    own = rounds["seconds"] * noise() * np.where(rounds["framework"] == "toy3", factor, 1)
    baseline = own.where(rounds["framework"] == "base", rounds["baseline_seconds"] * noise())
    return retimed(results, rounds.assign(seconds=own, baseline_seconds=baseline))


@pytest.mark.long
def test_the_same_code_shows_no_regression_through_noise_and_drift(many):
    random = np.random.default_rng(1)
    alarms = [
        any((table["verdict"] == "slower").any() for table in found)
        for found in (
            decided(host_bound(many, random), host_bound(many, random)) for _ in range(20)
        )
    ]
    assert sum(alarms) <= 1  # the test's level is 5%


@pytest.mark.parametrize(
    ("factor", "noise"), [(2, {}), (1.2, {"between_processes": 0.02, "drift": False})]
)
def test_a_slowdown_is_found_through_noise(many, factor, noise):
    random = np.random.default_rng(2)
    _, variants = decided(*(host_bound(many, random, each, **noise) for each in (1, factor)))
    assert variants[["framework", "verdict"]].to_numpy().tolist() == [["toy3", "slower"]]


def halves(whole, numbers):
    """A case needs two rounds on each side, and the gate may have left it fewer."""
    results = SimpleNamespace(study=whole.study, records={}, measurements=whole.measurements)
    first = whole.rounds["round"].isin(numbers)
    sides = pd.DataFrame({"a": first, "b": ~first}).groupby([whole.rounds[k] for k in ROW])
    enough = sides.transform("sum").min(axis=1) >= 2
    return [retimed(results, whole.rounds[enough & half]) for half in (first, ~first)]


@pytest.mark.parametrize("folder", STORED, ids=lambda folder: folder.name)
def test_halves_of_a_real_run_differ_only_when_one_is_slowed(folder):
    whole = Results(folder)
    for numbers in itertools.combinations(range(1, 4), 2):
        assert all(table.empty for table in decided(*halves(whole.parts[0], numbers)))
    splits = (halves(whole, numbers) for numbers in itertools.combinations(range(1, 6), 2))
    alarms = [not table.empty for split in splits for table in decided(*split)]
    assert len(alarms) == 20
    assert sum(alarms) <= 3  # at a level of 5%, more would have a chance of under 2%
    if (whole.measurements.query("status == 'ok'")["device_kind"] == "cuda").any():
        a, b = halves(whole, (2, 3))
        factor = np.where(b.rounds["framework"] == "cupy", 1.2, 1)
        cases, _ = decided(a, retimed(b, b.rounds.assign(seconds=b.rounds["seconds"] * factor)))
        assert set(zip(cases["framework"], cases["verdict"], strict=True)) == {("cupy", "slower")}


def causes(a, b):
    cases, variants = with_causes(*compare(a, b), a, b)
    assert cases["cause"].tolist() == variants["cause"].tolist()
    return cases.set_index("framework")[["cause", "cause_seconds"]]


def test_the_cause_that_moved_is_named_not_the_largest():
    a, b = tables(steady()), tables(steady({TOY: 1.2}))
    a.attribution = traced(a, "cause", {TOY: {"host": 2e-3, "allocation": 0}})
    b.attribution = traced(b, "cause", {TOY: {"host": 2.1e-3, "allocation": 0.5e-3}})
    assert causes(a, b).loc["toy"].tolist() == ["allocation", pytest.approx(0.5e-3)]


def test_causes_on_another_machine_are_scaled_by_its_baseline():
    a, b = tables(steady()), tables(steady({BASELINE: 3, TOY: 3.6}, device="other"))
    a.attribution = traced(a, "cause", {TOY: {"host": 2e-3, "transfer": 0}})
    b.attribution = traced(b, "cause", {TOY: {"host": 6e-3, "transfer": 1.8e-3}})
    assert causes(a, b).loc["toy"].tolist() == ["transfer", pytest.approx(1.8e-3)]


def test_beside_an_edited_baseline_causes_come_from_each_variants_own_time():
    a, b = tables(steady()), tables(steady({BASELINE: 2, TOY: 1.2}, EDITED))
    spent = {BASELINE: {"kernel": 1e-3}, TOY: {"kernel": 1e-3, "host": 2e-3}}
    a.time_spent = traced(a, "activity", spent)
    spent = {BASELINE: {"kernel": 2e-3}, TOY: {"kernel": 1e-3, "host": 2.6e-3}}
    b.time_spent = traced(b, "activity", spent)
    assert causes(a, b)["cause"].to_dict() == {"base": "kernel", "toy": "host"}


def test_a_case_that_one_run_did_not_trace_has_no_cause():
    a, b = tables(steady()), tables(steady({TOY: 1.2}))
    b.attribution = traced(b, "cause", {TOY: {"host": 2.6e-3}})
    assert causes(a, b).loc["toy", "cause"] == ""


def test_what_else_changed():
    old = {TOY: {"describe": {"toy": "1", "python": "3"}}, "gone/array": {}}
    new = {TOY: {"describe": {"toy": "2", "python": "3"}, "source": "edited"}}
    problems = ("echo", "detect", "compress")
    a = steady({(TOY, "echo"): "wrong"}, old, problems=problems)
    failures = {(TOY, "detect"): "crashed", (TOY, "compress"): "over_budget"}
    b = steady(failures, new, problems=problems, device="other")
    assert differences(tables(a), tables(b)).to_numpy().tolist() == [
        ["now failing", TOY, "1 case of detect, now crashed: it broke"],
        ["lost", "gone/array", "3 cases of compress, detect and echo, now not run"],
        ["lost", TOY, "1 case of compress, now over_budget: it broke"],
        ["gained", TOY, "1 case of echo, before wrong: it broke"],
        ["source", TOY, "its files or settings were edited"],
        ["versions", TOY, "from toy 1 to toy 2"],
        ["machine", "hardware", "from chip to other"],
    ]
    assert differences(tables(a), tables(a)).empty


@pytest.fixture
def shown(tmp_path):
    def shown(a, b, markdown=False, every_case=False):
        folders = stored(tmp_path / "a", a), stored(tmp_path / "b", b)
        text, regression = summary(*folders, markdown, every_case)
        return regression, text

    return shown


@pytest.mark.parametrize(
    ("factors", "keys", "regression", "words"),
    [
        ({}, {}, False, "0 slower, 0 faster, 2 unchanged, 0 undecided"),
        ({TOY: 0.5}, {}, False, "-50%"),
        ({TOY: "crashed"}, {}, True, "Now failing: toy/array"),
        ({TOY: "crashed", BASELINE: "crashed"}, {}, True, "Now failing"),
        ({TOY: "unsupported"}, {}, False, "lost"),
        ({TOY: 1.3, BASELINE: 1.3}, {}, False, "may hide a change in the code"),
        ({TOY: 1.3}, {"device": "other"}, True, "by ratio to the baseline only"),
        ({}, {"device": "other", "variants": EDITED}, False, "not even ratios compare"),
        ({}, {"rounds": 2}, False, "under three rounds"),
    ],
)
def test_what_the_command_says(shown, factors, keys, regression, words):
    found, text = shown(steady(), steady(factors, **keys))
    assert found == regression
    assert words in text


def test_other_cases_are_listed_on_request(shown):
    assert "echo one" not in shown(steady(), steady())[1]
    assert shown(steady(), steady(), every_case=True)[1].count("echo one") == 2


def test_names_stay_text_in_markdown(shown):
    name = "<b>x|*y* _z_ `a` [b](c) $d$ &lt;\\"
    odd = {f"{name}/array": {}}
    _, text = shown(steady({}, odd), steady({f"{name}/array": 2}, odd), markdown=True)
    tokens = MarkdownIt().enable("table").parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} == {"text"}
    assert [child.content for child in inline].count(f"{name}/array") == 2
    assert sum(token.type == "table_open" for token in tokens) == 2


def test_runs_with_nothing_in_common_are_refused(shown):
    with pytest.raises(UserError, match="no timed case in common"):
        shown(steady(), steady(problems=("detect",)))


def test_the_exit_status(tmp_path):
    a, b = stored(tmp_path / "a", steady()), stored(tmp_path / "b", steady({TOY: 1.2}))
    result = sarbench("compare", a, b)
    assert result.returncode == 1
    assert result.stdout.startswith(f"Regression from {a} to {b}. Slower: toy/array.")
    assert sarbench("compare", b, a).returncode == 0
    assert "not a result folder" in refused(sarbench("compare", a, tmp_path))


def test_two_definitions_of_a_problem_are_never_compared(shown):
    both = {"problems": ("echo", "detect")}
    after = steady({(TOY, "detect"): 3}, revisions={"detect": 2}, **both)
    regression, text = shown(steady(**both), after)
    assert not regression
    assert "Of 2 cases in both runs: 0 slower" in text
    assert re.search(r"definition +detect +from revision 1 to 2", text)
    assert not re.search("lost|gained", text)
    with pytest.raises(UserError, match="they define echo differently"):
        shown(steady(), steady(revisions={"echo": 2}))


def noisy(seed, factor, spread, lost):
    """Six variants on eight problems. Each process is `spread` off, and each case as much again.

    The gate drops the share `lost` of the rounds, and leaves every case at least two.
    """
    random = np.random.default_rng(seed)
    process = defaultdict(lambda: random.normal(0, spread))

    def time(label, problem, job, number):
        noise = process[label, job, number] + random.normal(0, spread)
        return 1e-4 * np.exp(noise) * (factor if label == TOY else 1)

    variants = {f"toy{number}/array": {} for number in range(5)} | {TOY: {"source": str(factor)}}
    made = made_up(variants, time, problems=[f"p{number}" for number in range(8)])
    return tables(gated(made, lambda *case: case[2] > 2 and random.random() < lost))


def planted(seed, factor, spread, lost):
    _, variants = compare(noisy(seed, 1, spread, lost), noisy(seed + 100, factor, spread, lost))
    variants = variants.set_index("framework")
    return variants.loc["toy"], variants.drop(["toy", "base"])["verdict"]


@pytest.mark.parametrize("seed", range(3))
def test_ten_percent_is_found_on_a_quiet_machine(seed):
    toy, others = planted(seed, 1.1, spread=0.012, lost=0.2)
    assert toy["verdict"] == "slower"
    assert set(others) <= {"unchanged", "undecided"}
    assert "unchanged" in set(others)


def test_thirty_percent_is_found_on_a_busy_machine_or_said_to_be_too_small():
    verdicts = []
    for seed, spread in enumerate([0.05, 0.1, 0.2, 0.4]):
        toy, others = planted(seed, 1.3, spread, lost=0.6)
        assert toy["verdict"] == "slower" or toy["detectable"] > 0.3
        verdicts += list(others)
    assert verdicts.count("undecided") >= 19  # of 20, since the test's level is 5%


def test_a_slowdown_that_noise_hides_is_never_called_no_regression_or_drift(shown):
    def run(factor):
        return made_up(
            {TOY: {}}, lambda label, *case: 1.5 ** case[2] if label == BASELINE else factor
        )

    regression, text = shown(run(1), run(1.3))
    assert not regression
    assert text.startswith("Undecided from")
    assert int(re.search(r"cannot see a slowdown under (\d+)% in toy/array", text)[1]) > 30
    assert "drift" not in text


def test_no_regression_comes_with_what_could_have_been_found(shown):
    headline = shown(steady(), steady())[1].splitlines()[0]
    limit = int(re.fullmatch(r"No regression .* could have found (\d+)% .*", headline)[1])
    assert 5 < limit < 10
    assert shown(steady(), steady({TOY: 1 + limit / 100}))[0]


def test_disturbed_cases_decide_nothing_and_count_in_the_stored_agreement(tmp_path):
    problems = {"problems": ("echo", "detect", "compress", "image")}
    before = gated(steady(**problems), lambda *_: False)
    after = steady({(TOY, "detect"): 0.9}, **problems)
    run, records = gated(after, lambda *case: case[:2] == (TOY, "echo"))
    loaded = {path: each.model_copy(update={"other_load": 1}) for path, each in records.items()}
    a, b = stored(tmp_path / "a", before), stored(tmp_path / "b", (run, loaded))
    text, regression = summary(a, b, False, True, tmp_path / "agreement.csv")
    assert not regression
    assert text.startswith("Undecided from")
    assert re.search(r"echo one +\+100%.*undecided \(disturbed\)", text)
    assert f"{b}: Other programs used 1.00 cores" in text
    assert "within 5% on 50.0% of 4 resident ratios. Of those ratios, 25.0% are disturbed" in text
    table = read_table(tmp_path / "agreement.csv")
    assert list(table["scope"]) == ["all", "variant", *["case"] * 4]
    shares = table.loc[0, ["agreeing_share", "disturbed_share", "quiet_agreeing_share"]]
    assert shares.tolist() == pytest.approx([1 / 2, 1 / 4, 2 / 3], rel=1e-4)


def test_a_gpus_agreement_is_told_apart_from_its_cpus():
    def study(factor):
        return tables(steady(), steady({TOY: factor}, run_id="gpu", device="card", kind="cuda"))

    table = agreement(compare(study(1), study(1.2))[0])
    shares = table.query("scope == 'device'").set_index("device_kind")["agreeing_share"]
    assert shares.to_dict() == {"cpu": 1, "cuda": 0} and table.loc[0, "agreeing_share"] == 0.5
    assert sentences(table)[2].startswith("On cuda, they agree within 5% on 0.0% of 1 resident")


@pytest.mark.parametrize(
    ("speeds", "told"),
    [
        ({"loop": 93, "copy": 50}, "7% less"),
        ({"loop": 110}, "10% more"),
        ({"loop": 101, "copy": 50}, None),
        ({"another python": 50}, None),
    ],
)
def test_hosts_whose_quiet_speeds_differ_are_named(speeds, told):
    def records(quiet):
        return {
            path: each.model_copy(update={"quiet": quiet}) for path, each in steady()[1].items()
        }

    found = host_speeds(records({"loop": 100, "copy": 100}), records(speeds))
    assert [told in sentence for sentence in found] == [True] * bool(told)


@pytest.mark.parametrize(("factor", "is_same"), [(1.75, False), (0.57, False), (1.1, True)])
def test_a_host_of_another_speed_is_another_machine_whatever_it_is_called(shown, factor, is_same):
    def on_host(factor, system):
        run, records = steady({TOY: factor, BASELINE: factor})
        run = run.model_copy(update={"machine": run.machine.model_copy(update={"system": system})})
        quiet = {"quiet": {"loop": 100 * factor}}
        return run, {path: each.model_copy(update=quiet) for path, each in records.items()}

    regression, text = shown(on_host(1, "Linux 6"), on_host(factor, "Linux 7"))
    assert ("The same machine" in text) == is_same
    assert is_same or (not regression and "0 slower, 0 faster" in text)
