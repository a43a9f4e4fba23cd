import base64
import re
from html import unescape
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import bayeslogit as bl

ODD = {"a": "<b>R&D</b>", "b": "$10k-$20k", "c": "Sales/EMEA"}


@pytest.fixture(scope="module")
def odd(mixed):
    return bl.brm(
        "y ~ f + x",
        mixed.assign(f=mixed.f.map(ODD).mask(mixed.index.isin([0, 1, 2, 4]), "Tiny team")),
        seed=1,
    )


def chart_of(html):
    return ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]+)"', html)[1]))


def test_the_page_stands_alone_and_labels_stay_text(odd, tmp_path):
    page = bl.report(
        odd, "f", ODD["a"], ODD["b"], x="x", caveats="<script>x</script>", path=tmp_path / "page.html"
    )
    html = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert html == page.html and "<b>" not in html and "<script" not in html and "&lt;b&gt;R&amp;D" in html
    assert not re.search(r"https?:|<link|@import", html) and 'alt="Line chart' in html
    assert (
        html.index('class="sentence"') < html.index("<img") < html.index("Caveats") < html.index("Appendix")
    )
    assert set(ODD.values()) <= set(chart_of(html).itertext())
    assert "<b>R&" not in odd._repr_html_() + page.headline._repr_html_() + page._repr_html_()


def test_small_levels_are_withheld(odd):
    html = bl.report(odd, "f", ODD["a"], ODD["b"]).html
    assert "Tiny" not in html + "".join(chart_of(html).itertext()) and "withheld" in html
    with pytest.raises(bl.BayesLogitError, match="min_n"):
        bl.report(odd, "f", "Tiny team", ODD["b"])
    for arguments in [{"by": "f"}, {"swings": True}]:
        html = bl.report(odd, "x", 1, 0, **arguments).html
        assert "Tiny" not in html + "".join(chart_of(html).itertext())


def test_a_failed_check_stands_at_the_top(mixed):
    page = bl.report(
        bl.brm("y ~ x", mixed.assign(y=mixed.y.mask(mixed.x < -1, 1)), seed=1), "x", 1, 0, force=True
    )
    assert not page.ok and page.html.index('role="alert"') < page.html.index("<h1>")


def test_only_a_report_is_overwritten(fit, tmp_path):
    for _ in range(2):
        bl.report(fit, "performance", 4, 2, path=tmp_path / "page.html")
    (tmp_path / "page.html").write_text("precious")
    with pytest.raises(bl.BayesLogitError, match="won't be overwritten"):
        bl.report(fit, "performance", 4, 2, path=tmp_path / "page.html")


@pytest.fixture(scope="module")
def teams():
    """Simulated: ten teams, in three of which women's chance is lower."""
    rng, n = np.random.default_rng(4), 6000
    data = pd.DataFrame(
        {"gender": rng.choice(["Woman", "Man"], n), "team": rng.choice(list("ABCDEFGHIJ"), n)}
    )
    lower = (data.gender == "Woman") & data.team.isin(list("ABC"))
    return data.assign(promoted=rng.random(n) < 0.5 - 0.3 * lower, noise=rng.random(n) < 0.3)


def top_of(page):
    return unescape(
        re.sub(r"<style.*?</style>|<[^>]+>", " ", page.html.split("Appendix")[0], flags=re.DOTALL)
    )


def test_subgroups_are_a_table_and_a_paired_chart(teams):
    fit = bl.brm("promoted ~ gender * team", teams, seed=1)
    page = bl.report(fit, "gender", "Woman", "Man", by="team")
    first, *rest = page.headline.brief
    assert "lower for women than for men" in first and len(first) < 260
    assert "The gap is not the same in every subgroup." in rest
    cells = re.findall(r">A</th><td[^>]*>([\d.]+)%</td><td[^>]*>([\d.]+)%</td><td[^>]*>(\S+)</td>", page.html)
    women, men, gap = map(float, cells[0])
    raw = 100 * teams[teams.team == "A"].groupby("gender").promoted.mean()
    assert [women, men] == pytest.approx([raw["Woman"], raw["Man"]], abs=1.5) and gap == pytest.approx(
        women - men
    )
    ax = page.plot()
    assert [text.get_text() for text in ax.get_yticklabels()] == list("ABCDEFGHIJ")
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Women", "Men"]


def test_one_gap_for_all_leads_and_no_subgroup_is_singled_out_by_luck():
    rng, singled, odd, failed = np.random.default_rng(5), 0, 0, 0
    cells = bl.expand_grid(gender=["Woman", "Man"], team=list("ABCDEFGHIJ")).assign(n=125)
    for seed in range(16):
        data = cells.assign(y=rng.binomial(125, np.where(cells.gender == "Woman", 0.32, 0.38)))
        fit = bl.brm("y | trials(n) ~ gender * team", data, bl.binomial(), seed=seed, iter=1000)
        page = bl.report(fit, "gender", "Woman", "Man", by="team")
        gaps, first = page.table.xs("gap", level="quantity"), page.headline.brief[0]
        odd += (gaps[".upper"] < 0).any()
        singled += "among" in first
        failed += not page.ok
        assert "among" in first or first.endswith(
            bl.headline(fit, "gender", "Woman", "Man").text.split(", the")[1]
        )
    assert max(singled, failed) <= 2 < odd


def test_the_top_is_for_a_manager_and_advice_is_in_the_appendix(multilevel):
    page = bl.report(multilevel, "performance", 4, 2, force=True)
    jargon = r"group_mean|formula|mend|prior|posterior|residual|log-odds|odds|R-hat|manager_id|\w\("
    assert not re.search(jargon, top_of(page)) and "Don't rely on this" in top_of(page)
    assert "group_mean(performance, manager_id)" in page.html.split("Appendix")[1]
