import re
import shutil
from functools import cache

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure

import oddsmith
from oddsmith import InputError, decisions, metrics, plots
from oddsmith.arrays import sigmoid
from oddsmith.display.plots import style
from oddsmith.workflow.audit import Section

MARKUP = '<img src="x" onerror=alert(1)></svg>'
DOLLARS = r"$5 to $\nope{"
SECTIONS = ["verdict", "checked", "trust", "acting", "regret", "groups", "recalibration", "details"]


def binary(rows, centre, **options):
    rng = np.random.default_rng(0)
    score = rng.normal(centre, 1.5, rows)
    return oddsmith.audit(y=rng.random(rows) < sigmoid(score), logits=1.2 * score, **options)


def many_classes():
    rng = np.random.default_rng(0)
    logits = rng.normal(0, 3, (3000, 10))
    y, costs = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1), np.c_[1 - np.eye(10), [0.2] * 10]
    return oddsmith.audit(y=y, logits=logits, costs=costs, by=np.arange(3000) % 3)


def marked_up():
    rng = np.random.default_rng(0)
    by = {MARKUP: rng.choice([MARKUP, DOLLARS, "{{ 7 * 7 }}", "東京", "W" * 300], 400)}
    y = rng.choice([MARKUP, "$a^b$"], 400)
    return oddsmith.audit(y=y, prob=rng.random(400), positive=MARKUP, by=by, target="</title>" + MARKUP)


CASES = {
    "balanced": lambda: binary(2000, 0, cost_miss=3e6, cost_false_alarm=1e6, challenger=np.full(2000, 0.5)),
    "rare": lambda: binary(100_000, -7, threshold=0.02, by=np.arange(100_000) % 5000),
    "costs by row": lambda: binary(500, 0, cost_miss=np.arange(500) % 7),
    "ten classes": many_classes,
    "one class": lambda: oddsmith.audit(y=[0, 0, 0], prob=[0, 0, 0]),
    "marked up": marked_up,
}


def loans(shift=0):
    rng = np.random.default_rng(shift)
    amount, day = rng.normal(size=2400), np.datetime64("2026-01-01") + np.arange(2400) // 20
    return {
        "amount_in_the_currency_of_the_loan": amount + shift,
        "applied": day,
        "marital_status_and_sex": rng.choice(["divorced", "married"], 2400),
        "late": rng.logistic(size=2400) < amount - 1,
    }


@cache
def model():
    return oddsmith.fit(loans(), "late", model="additive", protected="marital_status_and_sex", cost_miss=3)


def on_new_loans(command, **options):
    return command(data=loans(1), y="late", by="marital_status_and_sex", **options)


OTHER_PAGES = {
    "fit": lambda: model().audit,
    "calibrate": lambda: on_new_loans(oddsmith.calibrate, using=model(), method="platt"),
    "compare": lambda: oddsmith.compare(
        y=[0, 1] * 50, prob={"old": [0.4, 0.6] * 50, "new": [0.1, 0.8] * 50}, by=list("aabb") * 25
    ),
    "certify": lambda: on_new_loans(oddsmith.certify, using=model(), recall=0.8),
    "monitor": lambda: on_new_loans(oddsmith.monitor, using=model(), time="applied"),
}


@cache
def page_of(case):
    return (CASES | OTHER_PAGES)[case]().to_html(command="oddsmith audit " + "long/" * 40)


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        pytest.skip("Chromium is not installed")
    with pytest.importorskip("playwright.sync_api").sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def opened(browser, tmp_path):
    page, trouble, file = browser.new_page(), [], tmp_path / "report.html"
    page.on("console", lambda message: trouble.append(message.text))
    page.on("pageerror", trouble.append)
    page.on("request", lambda request: request.url == file.as_uri() or trouble.append(request.url))

    def show(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield show
    page.close()
    assert trouble == []


@pytest.mark.parametrize("case", CASES)
def test_the_page_is_whole_offline_and_fits_a_phone(opened, case):
    page = opened(page_of(case))
    assert page.eval_on_selector_all("section", "all => all.map(section => section.id)") == SECTIONS
    assert all(page.inner_text(f"#{name} h2 + .lead").endswith(".") for name in SECTIONS)
    for width in (1200, 730, 340):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("case", OTHER_PAGES)
def test_on_a_phone_no_table_squeezes_its_names(opened, case):
    page = opened(page_of(case))
    page.set_viewport_size({"width": 340, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    widths = page.eval_on_selector_all("td:first-child:has(.soft)", "all => all.map(td => td.offsetWidth)")
    assert all(width > 60 for width in widths)


@pytest.mark.parametrize("case", ["rare", *OTHER_PAGES])
def test_a_printed_page_loses_nothing(opened, case):
    page, (width, height) = opened(page_of(case)), (688, 950)  # within the margins of A4 and of US Letter
    on_screen = page.inner_text("body")
    page.emulate_media(media="print")
    page.set_viewport_size({"width": width, "height": height})
    assert page.inner_text("body") == on_screen
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    blocks = page.eval_on_selector_all(
        "figure, tr, #verdict", "all => all.map(one => [one.offsetHeight, getComputedStyle(one).breakInside])"
    )
    assert all(tall < height and breaks == "avoid" for tall, breaks in blocks)
    sheets = len(re.findall(rb"/Type /Page\b", page.pdf(format="A4")))
    assert 0 < sheets <= 1 + 1.5 * page.evaluate("document.body.offsetHeight") / height


def test_a_calibrations_page_opens_with_the_repair_and_says_what_its_audit_is_of():
    page = page_of("calibrate")
    assert page.index('id="recalibration"') < page.index("before calibration") < page.index('id="verdict"')


def test_two_models_effects_overlay_and_long_names_stay_apart():
    ax, curve = Figure().add_subplot(), model().summary().columns[0].curve
    for label in ("old", "new"):
        plots.effect_curve(curve, ax, label=label)
    assert len({line.get_color() for line in ax.lines if line.get_label() in ("old", "new")}) == 2
    assert len({style.literal(f"{'payment_' * 9}{month}", 22) for month in ("may", "june")}) == 2


def test_an_overlaid_certificate_leaves_the_first_ones_rule_in_view():
    ax, rows = (
        Figure().add_subplot(),
        {"y": np.arange(2000) % 2 * (np.arange(2000) > 900), "scores": np.arange(2000)},
    )
    wide, narrow = oddsmith.certify(**rows, recall=0.9), oddsmith.certify(**rows, recall=0.05)
    plots.risk_coverage(narrow, plots.risk_coverage(wide, ax, label="wide"), label="narrow")
    assert 4 * narrow.observed["flagged"] < wide.observed["flagged"] < ax.get_xlim()[1]


def test_a_users_text_stays_text(opened):
    page = opened(page_of("marked up"))
    assert page.locator("img, script").count() == 0
    assert MARKUP in page.inner_text("h1")
    assert {DOLLARS, "{{ 7 * 7 }}", "東京", "$a^b$"} <= set(page.locator("svg text").all_text_contents())


def test_a_notebook_shows_the_same_page(opened):
    page = opened(marked_up()._repr_html_())
    assert page.frame_locator("iframe").locator("section").count() == len(SECTIONS)


@pytest.mark.parametrize("case", CASES)
def test_the_page_is_small_and_names_no_address(case):
    assert len(page_of(case).encode()) < 300_000
    assert "://" not in page_of(case)


def test_further_sections_come_before_the_details_and_reach_the_json(tmp_path):
    audit = binary(100, 0).with_sections(
        Section("extra", "More", "A plain <sentence>.", {"gain": np.float64(2)})
    )
    page = audit.to_html(tmp_path / "report.html")
    assert page.index('id="groups"') < page.index("A plain &lt;sentence&gt;.") < page.index('id="details"')
    assert (tmp_path / "report.html").read_text(encoding="utf-8") == page == audit.to_html()
    assert audit.to_dict()["extra"] == {"gain": 2}


def test_pictures_draw_on_the_given_axes_and_change_no_setting():
    rng, before = np.random.default_rng(0), dict(dict.items(matplotlib.rcParams))
    prob = rng.random(300)
    y = rng.random(300) < prob
    audit = oddsmith.audit(y=y, prob=prob, by=prob)
    results = {
        plots.reliability: metrics.reliability(y, prob),
        plots.roc: metrics.roc(y, prob),
        plots.cost_curve: decisions.cost_curve(y, 10 * prob - 5),
        plots.net_benefit: decisions.net_benefit(y, prob),
        plots.subgroups: audit.subgroups,
        plots.binned_reliability: audit.deciles,
    }
    for picture, result in results.items():
        for source in (result, audit):
            ax = Figure().add_subplot()
            assert picture(source, ax) is ax and ax.lines
    audit.to_html()
    assert dict(dict.items(matplotlib.rcParams)) == before


@pytest.mark.parametrize("name", ["reliability", "binned_reliability", "roc", "cost_curve", "net_benefit"])
def test_two_models_overlay_in_two_colours_with_their_labels(name):
    ax = Figure().add_subplot()
    for label, centre in (("old", 0), ("_new", 0.2)):
        getattr(plots, name)(binary(500, centre), ax, label=label)
    texts = [text.get_text().strip() for text in ax.get_legend().get_texts()]
    assert {"old", "_new"} <= set(texts) and len(set(texts)) == len(texts)
    assert len({line.get_color() for line in ax.lines if line.get_label().strip() in ("old", "_new")}) == 2


def test_the_cost_axis_shows_a_small_saving_on_a_rare_event():
    audit = binary(100_000, -6, cost_miss=9)
    bottom, top = plots.cost_curve(audit, Figure().add_subplot()).get_ylim()
    best, baseline = 1000 * audit.curves.cost.best.cost, 1000 * audit.curves.cost.flag_none
    assert best > 0.9 * baseline
    assert bottom < best < baseline < top and baseline - best > 0.25 * (top - bottom)


def test_periods_and_protected_groups_have_sections_that_fit_a_phone(opened):
    columns = {"time": np.arange(2000) // 200, "protected": {MARKUP: np.arange(2000) % 3}}
    page = opened(binary(2000, 0, capacity="10%", recalibration="platt", **columns).to_html())
    assert page.eval_on_selector_all("section", "all => all.map(section => section.id)")[6:8] == [
        "periods",
        "protected",
    ]
    page.set_viewport_size({"width": 340, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") <= 340
    assert page.locator("img").count() == 0


def test_a_picture_of_two_classes_refuses_more():
    with pytest.raises(InputError, match="two classes"):
        plots.roc(many_classes(), Figure().add_subplot())
