import base64
import re
from xml.etree import ElementTree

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
