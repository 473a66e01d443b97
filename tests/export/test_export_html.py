"""`export --as html`, as a parser and a browser see it."""

import base64
import json
import os
import re
import subprocess
from html.parser import HTMLParser

import pytest
from support.build import assistant, call, chain, letter, result, sid, user
from support.drive import PATIENCE, need, run

GIF = "R0lGODlhAQABAAAAACH5BAEKAAEALAAAAAABAAEAAAICTAEAOw=="
RUN = "top.ran=1"
HOSTILE = (
    f"\"'></title></pre><script>{RUN}</script><img src=x onerror={RUN}>\n\n"
    f"[a](javascript:{RUN}) [b](data:text/html,x) ![c](https://example.invalid/c.png) "
    f'![d](data:image/gif;base64,{GIF}) [e](https://example.invalid/"onclick="{RUN})\n\n'
    f'```"><script>{RUN}</script>\n<script>{RUN}</script>\n```\n\n'
)
WIDE = f"{'W' * 300}\n\n{'|wide' * 40}|\n{'|-:' * 40}|\n\n```python\nif {'x' * 300}: pass\n```"
# It looks at the page in a frame as wide as a phone, which no desktop window can be.
PROBE = """<iframe src="page.html" width="390" height="800" onload="
const page = contentDocument, root = page.documentElement;
page.querySelectorAll('details').forEach(each => each.open = true);
document.body.textContent = JSON.stringify({
  ran: Boolean(top.ran),
  overflow: root.scrollWidth - root.clientWidth,
  styled: contentWindow.getComputedStyle(page.body).display == 'grid',
  images: [...page.images].map(image => image.naturalWidth),
})"></iframe>"""


def picture(data):
    return {"type": "image", "source": {"type": "base64", "media_type": HOSTILE, "data": data}}


@pytest.fixture
def page(home):
    text = HOSTILE + WIDE
    drawing = base64.b64encode(f"<svg onload='{RUN}'/>".encode()).decode()
    home.agent(1, "a1", *chain(user(text), assistant(text)))
    home.session(
        1,
        *chain(
            user(text, gitBranch=text, cwd=text),
            assistant([{"type": "thinking", "thinking": text}, {"type": "text", "text": text}]),
            call(text, {text: text, HOSTILE: "<script>"}),
            result(text, is_error=True),
            call("Write", {"file_path": text, "content": text}, id="w"),
            call("Agent", {"description": text, "prompt": text}, id="a"),
            letter("scout", text),
            user([picture(GIF), picture(f'{GIF}" onload="{RUN}'), picture(drawing)]),
        ),
    )
    return run("export", sid(1), "--as", "html", "--detail", "full", "--images").out


def elements(page):
    found, parser = [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def test_stored_text_stays_text(page):
    found = elements(page)
    values = [pair for _, attributes in found for pair in attributes.items()]
    assert "script" not in {tag for tag, _ in found}
    assert [name for name, _ in values if name.startswith("on") or name == "style"] == []
    assert [value for name, value in values if name == "src"] == [f"data:image/gif;base64,{GIF}"]
    links = {value[:8] for name, value in values if name == "href"}
    assert links == {"#prompt-", "https://"}
    assert "default-src 'none'" in page


@pytest.mark.parametrize(("args", "embedded"), [((), 0), (("--images",), 2), (("--no-redact",), 2)])
def test_a_redacted_page_only_names_its_images(home, args, embedded):
    records = user([picture(GIF)]), call("Read", {"file_path": "a.gif"}), result([picture(GIF)])
    home.session(1, *chain(*records))
    page = run("export", sid(1), "--as", "html", *args).out
    assert (page.count(GIF), page.count(" B, left out")) == (embedded, 2 - embedded)


def test_prompts_are_listed_and_replies_rendered(page):
    targets = [attributes["id"] for _, attributes in elements(page) if "id" in attributes]
    listed = [a["href"] for tag, a in elements(page[page.index("<nav") :]) if tag == "a"]
    assert listed == [f"#{target}" for target in targets] == ["#prompt-1", "#prompt-2"]
    for markup in ('<th class="right">wide', '<span class="k">if<', '<span class="added">+'):
        assert markup in page


@pytest.mark.parametrize("has_policy", [True, False], ids=["as written", "without its policy"])
def test_in_a_browser(page, scratch, has_policy):
    if not has_policy:
        page, removed = re.subn('<meta http-equiv="Content-Security-Policy"[^>]*>', "", page)
        assert removed == 1
    (scratch / "page.html").write_text(page, encoding="utf-8")
    (scratch / "probe.html").write_text(PROBE)
    browser = [
        need("chromium"), "--headless", "--disable-gpu", "--disable-quic", "--no-first-run",
        "--disable-background-networking", "--disable-component-update", "--disable-sync",
        "--host-resolver-rules=MAP * ~NOTFOUND", "--allow-file-access-from-files",
        f"--user-data-dir={scratch / 'browser'}", "--dump-dom", (scratch / "probe.html").as_uri(),
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        browser.append("--no-sandbox")
    shown = subprocess.run(browser, capture_output=True, text=True, timeout=PATIENCE * 2).stdout
    seen = json.loads(re.search("<body>(.*)</body>", shown, re.DOTALL)[1])
    assert seen == {"ran": False, "overflow": 0, "styled": True, "images": [1]}
