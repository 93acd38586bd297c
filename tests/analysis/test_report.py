"""The report in a real browser: of the stored GPU study, and of small and strange ones."""

import gzip
import shutil
from contextlib import contextmanager
from xml.etree import ElementTree

import numpy as np
import pytest
from made_up import BASELINE, made_up, stored, unfilled
from PIL import Image

from sarbench.analysis import wording
from sarbench.analysis.attribution import CAUSES
from sarbench.analysis.report import write_report
from sarbench.analysis.results import Results
from sarbench.analysis.tables import views
from sarbench.analysis.tables.checks import CHECKS
from sarbench.analysis.tables.overview import overview
from sarbench.problem.definition import Picture
from sarbench.records.events import TICK_SECONDS
from sarbench.records.study import Study
from sarbench.records.traces import Timeline, Trace, Traces

pytestmark = pytest.mark.xdist_group("redrawn")

AWKWARD = ["<b>x", "#x", "$x$", "_x", "NA", '"x', "{{x}}"]
SOURCE = "def echo(x):\n    return x < 1  # </script><b>x\n"
MILLISECOND = 1e-3
SET_EACH = """([name, within]) => {
  const picker = document.getElementById(name);
  return [...picker.options].map((option) => option.value).map((value) => {
    picker.value = value;
    picker.dispatchEvent(new Event("change"));
    return [value, document.getElementById(within).textContent];
  });
}"""
TOP_LINE = """(box) => [...box.querySelectorAll(".line")]
  .find((line) => line.offsetTop >= box.scrollTop + 15).textContent"""
BROKEN_LINKS = """[...document.links].map((link) => link.hash.slice(1).split("?")[0])
  .filter((id) => document.querySelectorAll(`#${CSS.escape(id)}`).length !== 1)"""


@contextmanager
def opened(browser, results, width=1280, address=""):
    """A copy of the page alone, which must neither complain nor ask for anything."""
    alone = results.folder / "alone" / "report.html"
    alone.parent.mkdir(exist_ok=True)
    shutil.copy(results.folder / "report.html", alone)
    page, troubles = browser.new_page(viewport={"width": width, "height": 800}), []
    page.on("console", lambda message: troubles.append(message.text))
    page.on("pageerror", lambda error: troubles.append(error.stack))
    page.on("request", lambda request: troubles.append(request.url))
    page.goto(alone.as_uri() + address)
    page.wait_for_selector("body.ready")
    page.evaluate("Promise.all([...document.images].map((image) => image.decode()))")
    yield page
    page.close()
    assert troubles == [alone.as_uri()]


def reported(folder):
    write_report(results := Results(folder, {"sar/numpy/array": "today's"}), folder)
    return results


def sections(page):
    return page.eval_on_selector_all("section", "all => all.map((each) => each.id)")


def words(path):
    return list(ElementTree.fromstring(gzip.decompress(path.read_bytes())).itertext())


def study(variants, ratios, **options):
    """The baseline takes a millisecond. A ratio may be the status of a failure instead."""

    def time(label, _problem, _job, number):
        ratio = ratios.get(label, 1)
        return ratio if isinstance(ratio, str) else ratio * MILLISECOND * (1 + number / 1e6)

    run, records = made_up(variants, time, **options)
    for cases in run.cases.values():
        swept = {"sweeps": ("size", "intensity")}
        cases |= {key: case.model_copy(update=swept) for key, case in cases.items()}
    return run, records


def launches(count, seconds):
    """Kernels of half a millisecond, one behind the other."""
    length = round(MILLISECOND / 2 / TICK_SECONDS)
    return Timeline(
        seconds=seconds,
        kind=["launch"] * count + ["wait"] + ["kernel"] * count,
        name=["cuLaunchKernel"] * count + ["cuCtxSynchronize"] + ["<i>kernel"] * count,
        step=[0] + [1] * count + [0] + [length] * (count - 1),
        length=[1] * count + [length * count] + [length] * count,
        by=[0] * (count + 1) + [count + 1] * count,
        stream=[0] * (2 * count + 1),
        bytes=[0] * (2 * count + 1),
    )


@pytest.fixture(scope="module")
def reference(redrawn):
    return redrawn("h200")


@pytest.fixture(scope="module")
def strange(tmp_path_factory):
    """Traced, on a GPU. The nth of the awkward names takes n + 1 times the baseline's time."""
    folder = tmp_path_factory.mktemp("strange")
    ratios = {f"{name}/v": place + 2 for place, name in enumerate(AWKWARD)}
    variants = {label: {"files": {f"{label}.py": SOURCE}, "adds": "<b>y"} for label in ratios}
    variants["#x/v"] |= {"parent": "<b>x/v", "controlled": True}
    variants |= {"broken/v": {}, "numpy/array": {"source": "not today's"}}
    ratios |= {"numpy/array": 10, BASELINE: 1}
    run, records = study(variants, ratios | {"broken/v": "crashed"}, kind="cuda", device="<b>GPU")
    run.machine.devices["cpu"] = run.machine.devices["cuda"].model_copy(update={"name": "host"})
    for place, job in enumerate(run.jobs):
        run.jobs[place] = job.model_copy(update={"traces": f"{job.folder}/traces.json.gz"})
        timed = {label: ratios[label] for label in job.variants if label in ratios}
        traces = [
            Trace(
                variant=label,
                case="echo/one",
                mode="resident",
                tracer="cupti",
                untraced_seconds=ratio * MILLISECOND,
                timeline=launches(2 * ratio - 1, ratio * MILLISECOND),
                peak_bytes=1000 * ratio,
            )
            for label, ratio in timed.items()
        ]
        Traces(traces=traces).write(folder / run.jobs[place].traces)
    run = run.model_copy(update={"picture": "pictures/p.npz"})
    (folder / "pictures").mkdir()
    for name in "p", "p-more", "left-over":
        shown = Picture(np.eye(8), f"<b>{name}", "dB", (0, 1), (0, 8, 0, 8), ("x", "y"), np.eye(2))
        np.savez(folder / "pictures" / name, **vars(shown), variant="#x/v", device="<b>GPU")
    return reported(stored(folder, (run, records)))


@pytest.mark.long
def test_the_first_screen_answers_which_framework_at_what_cost_on_what_machine(browser, reference):
    device = "NVIDIA H200"
    lines = overview(views.on(reference.styles, device)).lines
    with opened(browser, reference) as page:
        assert device in page.inner_text(".machine")
        rows = page.locator(".overview").first.locator("tbody tr:has(td)").all_inner_texts()
        assert [row.split()[0] for row in rows] == [line.name for line in lines]
        for text, line in zip(rows, lines, strict=True):
            for cell in line.cells.itertuples():
                assert wording.ratio(cell.value) in text, (cell.label, cell.Index)
            assert line.variants["language"].iloc[0] in text
        assert not {"aspects", "pgas"} & {line.framework for line in lines}
        assert "virtual machine" in page.inner_text("#answer")  # from its caveats
        assert "aspects/woven" in page.inner_text("#prototypes")
        # The sentences fit a laptop's screen, and the table's thirty rows a desktop's.
        for part, height in (".advice", 800), (".overview table", 1080):
            box = page.locator(part).first.bounding_box()
            assert box["y"] + box["height"] < height
            assert box["x"] + box["width"] <= 1280
        assert {"overhead", "scaling", "cold", "abstractions", "correctness"} < set(sections(page))
        other = views.devices(Results(reference.folder.with_name("cpu")).measurements)[0]
        assert other in page.inner_text("#portability thead")


@pytest.mark.long
def test_the_explorer_gives_every_variants_own_time(browser, reference):
    table = views.labelled(reference.parts[0].measurements).query("status != 'unavailable'")
    with opened(browser, reference) as page:
        for device in views.devices(table):
            page.select_option("#pick-device", device)
            shown = dict(page.evaluate(SET_EACH, ["pick-label", "case-summary"]))
            assert set(shown) == set(views.on(table, device)["label"])
            assert all(text.startswith(label) for label, text in shown.items())
        row = views.rivals(views.timed(table, "end_to_end")).iloc[-1]
        for name in "device", "label", "problem", "case_id", "mode":
            page.select_option(f"#pick-{name}", row[name])
        said = page.text_content("#case-summary .finding").split("takes ")[1].split(":")[0]
        number, unit = said.rstrip(".").split()
        scale = {"s": 1, "ms": 1e-3, "µs": 1e-6}[unit]
        assert float(number) * scale == pytest.approx(row["seconds"], rel=0.01)


@pytest.mark.long
def test_the_page_fits_a_phone_and_its_links_lead_somewhere(browser, reference):
    with opened(browser, reference, width=360) as page:
        page.evaluate("document.querySelectorAll('details').forEach((each) => each.open = true)")
        assert page.evaluate("document.documentElement.scrollWidth") <= 360
        assert page.evaluate(BROKEN_LINKS) == []
        for box, names in (
            (".overview .scroll", "tbody th[scope=row]"),
            ("#overhead .scroll", ".names"),
        ):
            scrolled = page.locator(box).first
            scrolled.evaluate("box => box.scrollLeft = 1000")
            assert scrolled.evaluate("box => box.scrollLeft") > 200
            left = scrolled.locator(names).first.bounding_box()["x"]
            assert left == pytest.approx(scrolled.bounding_box()["x"], abs=1)


@pytest.mark.long
def test_the_sources_show_what_differs_and_open_at_the_problems_function(browser, reference):
    with opened(
        browser, reference, address="#sources?left=torch/eager&right=torch/compiled"
    ) as page:
        assert "Only torch/compiled sets compiled=True" in page.inner_text("#source-difference")
        assert "torch.compile(" in "".join(page.locator("#right-source .differs").all_inner_texts())
        steps = page.locator("#framework-1-torch pre").all_text_contents()
        assert "torch.compile(" in "".join(steps)
        assert "__global__" in "".join(page.locator("#framework-1-cupy .added").all_text_contents())
        page.select_option("#right-variant", "cupy/array")
        page.select_option("#source-problem", "echo")
        assert page.eval_on_selector("#right-source", TOP_LINE).startswith("def echo(")
        page.select_option("#source-problem", "image")  # a pipeline, which has no function
        assert page.eval_on_selector("#right-source", TOP_LINE).startswith("def compress(")


@pytest.mark.long
def test_a_change_of_case_is_announced_and_no_two_cases_read_alike(browser, reference):
    with opened(browser, reference, address="#explorer?label=cupy/array&problem=despeckle") as page:
        assert page.is_hidden("#case-notice")
        largest = "simulated/4096x4096/iterations=2/revision=2"
        page.select_option("#pick-case_id", largest)
        page.select_option("#pick-label", "cupy/unpooled")
        assert "not measured: the case is now" in page.inner_text("#case-notice")
        page.select_option("#pick-label", "pgas/arrays")
        assert page.input_value("#pick-case_id") == largest
        names = page.locator("#pick-case_id option").all_inner_texts()
        assert len(set(names)) == len(names) and any("4 ranks" in name for name in names)


@pytest.mark.long
def test_every_check_is_shown_and_each_miss_says_what_it_does(browser, reference):
    passed = reference.validation.groupby("check")["passed"].all()
    assert set(passed.index) == set(CHECKS) and not passed.all()
    with opened(browser, reference) as page:
        assert page.locator(".check tbody tr").count() == len(reference.validation)
        for name, check in CHECKS.items():
            assert (check.if_missed in page.inner_text(f"#check-{name}")) != passed[name]
            assert (check.doubt in page.inner_text("#missed")) != passed[name]
        assert "cupy/unpooled" in page.inner_text("#setbacks")  # it never ran the sweep
        unstarted = page.inner_text("#setbacks").split("No cold start was timed")[1].split(".")[0]
        assert "cupy/raw" in unstarted and "cupy/array" not in unstarted


@pytest.mark.long
def test_the_stored_report_is_small_and_each_figure_names_its_device(reference):
    files = [reference.folder / "report.html", *(reference.folder / "figures").iterdir()]
    variants = reference.variants["label"].nunique()
    assert sum(path.stat().st_size for path in files) < 43_000 * variants
    assert Image.open(reference.folder / "figures/headline.png").width > 1000
    for number, device in enumerate(views.devices(reference.measurements), 1):
        drawings = list(reference.folder.glob(f"figures/{number}-*.svgz"))
        assert drawings
        assert all(device in words(path) for path in drawings)


def test_awkward_names_stay_text(browser, strange):
    labels = [f"{name}/v" for name in AWKWARD]
    for name in "causes", "effort", "map-resident", "resources":
        assert set(labels) < set(words(strange.folder / f"figures/1-cuda-{name}.svgz")), name
    with opened(browser, strange) as page:
        assert "<b>x/v is the fastest of the 7 Python" in page.inner_text(".advice")
        assert page.evaluate(BROKEN_LINKS) == []
        assert "<b>GPU" in page.title()
        assert page.locator("#images figcaption").all_inner_texts() == [
            f"<b>{name}. Formed by #x/v on <b>GPU." for name in ("p", "p-more")
        ]
        shown = dict(page.evaluate(SET_EACH, ["pick-label", "case-summary"]))
        for place, label in enumerate(labels):
            assert shown[label].startswith(f"{label} takes {place + 2}.00")
            assert label in page.inner_text("#correctness")
        assert set(dict(page.evaluate(SET_EACH, ["right-variant", "right-source"])).values()) == {
            SOURCE
        }
        page.select_option("#pick-label", "<b>x/v")
        assert page.eval_on_selector_all(
            "b", "all => all.every((b) => !/^[xyG]/.test(b.innerText))"
        )


def test_a_link_restores_the_view(browser, strange):
    parts = "#case-summary", "#source-difference", "#right-source"
    with opened(browser, strange) as page:
        page.select_option("#right-variant", '"x/v')
        page.select_option("#pick-label", "#x/v")
        page.check("#own-scales")
        page.click("nav a[href='#method']")
        page.wait_for_url("**#method?*")
        address, seen = "#" + page.url.partition("#")[2], [*map(page.inner_text, parts)]
    with opened(browser, strange, address=address) as page:
        assert [*map(page.inner_text, parts)] == seen
        assert page.input_value("#right-variant") == '"x/v' and page.is_checked("#own-scales")
        assert 0 <= page.locator("#method").bounding_box()["y"] < 100
        page.click("#frameworks a:text-is('$x$/v')")
        page.wait_for_function("document.getElementById('pick-label').value === '$x$/v'")
        page.goto(page.url.partition("#")[0] + "#explorer?label=gone/v&left=%ZZ")
        assert "not measured: the variant is now" in page.inner_text("#case-notice:visible")


def test_the_page_follows_a_dark_theme(browser, strange):
    red = "(name) => +getComputedStyle(document.body)[name].match(/\\d+/)[0]"
    with opened(browser, strange) as page:
        assert page.evaluate(red, "backgroundColor") > 200 > page.evaluate(red, "color")
        page.emulate_media(color_scheme="dark")
        assert page.evaluate(red, "backgroundColor") < 50 < page.evaluate(red, "color")


def test_a_case_shows_its_causes_its_path_and_both_timelines(browser, strange):
    with opened(browser, strange) as page:
        page.select_option("#pick-label", "#x/v")
        causes = page.inner_text("#case-causes")
        assert all(wording.spaced(cause) in causes for cause in set(CAUSES) - {"not_traced"})
        # Four more kernels of half a millisecond each.
        assert "+2.00" in page.inner_text("#case-causes tr:has-text('extra kernels')")
        path = page.locator("#case-path tbody th").all_inner_texts()
        assert [step.split()[-1] for step in path] == [BASELINE, "<b>x/v", "#x/v"]
        assert "1.50" in page.inner_text("#case-path tbody tr:last-child")
        ours, theirs = (lanes.locator("i.kernel") for lanes in page.locator(".lanes").all())
        assert (ours.count(), theirs.count()) == (5, 1)
        shared = theirs.bounding_box()["width"]
        assert shared == pytest.approx(ours.first.bounding_box()["width"], rel=0.05)
        page.press("#own-scales", "Space")
        assert theirs.bounding_box()["width"] == pytest.approx(3 * shared, rel=0.05)
        page.press("#pick-label", "ArrowDown")
        assert page.inner_text("#case-summary").startswith("$x$/v")


def test_failures_and_stale_records_are_on_the_first_screen(browser, strange):
    with opened(browser, strange) as page:
        assert "Some cases failed in broken/v" in page.inner_text("#answer")
        assert "it broke" in page.inner_text("#setbacks")
        assert "source of numpy/array has changed" in page.inner_text("#stale")
        assert f"numpy/array{views.STALE}" in page.inner_text("#correctness")
        # Not every figure has room for a dagger, so its caption names the variant.
        assert "source of numpy/array has changed" in page.inner_text("#causes figcaption")
        page.select_option("#pick-label", "broken/v")
        assert "crashed: it broke" in page.inner_text("#case-summary")
        assert page.inner_text("#case-causes") == ""


@pytest.mark.parametrize(
    ("ratios", "answer"),
    [
        ({"one/v": 3}, "one/v takes 3.00"),
        ({}, "nothing to choose between"),
    ],
    ids=["one framework", "the baseline alone"],
)
def test_a_small_study_gives_an_honest_shorter_page(browser, tmp_path, ratios, answer):
    made = study({label: {} for label in ratios}, ratios, rounds=1)
    with opened(browser, reported(stored(tmp_path, made))) as page:
        assert answer in page.inner_text("#answer")
        assert "This run measured no GPU" in page.inner_text("#answer")
        assert page.locator(".check .badge").all_inner_texts() == ["not checked"] * len(CHECKS)
        assert "hold no traces" in page.inner_text("#method")
        assert not {"causes", "roofline", "resources", "effort", "portability"} & {*sections(page)}
        assert not unfilled(page.text_content("main"))


def test_shards_make_one_report_and_the_same_one_each_time(tmp_path):
    shards = [study({label: {}}, {label: 2}, run_id=label[0]) for label in ("a/v", "b/v")]
    for shard in shards:
        stored(tmp_path, shard)
    Study(runs=[run for run, _ in shards]).write(tmp_path)
    first, second = ((reported(tmp_path).folder / "report.html").read_text() for _ in range(2))
    assert first == second
    assert "3 variants of 3 frameworks" in first
    assert {"a/v", "b/v"} < set(words(tmp_path / "figures/1-cpu-map-resident.svgz"))
