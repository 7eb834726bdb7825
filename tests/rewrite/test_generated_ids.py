"""Which ids count as generated, and where they are renamed."""

from base64 import urlsafe_b64encode
from hashlib import sha256
from uuid import UUID

import pytest

from kage_py.rewrite.generated_ids import Entropy, rename_generated_ids

NOW = 1_798_843_430_334
DATA = sha256(b"any").digest()
DASH = bytes([8] * 8)  # in nanoid's alphabet, like those around the ids below
ENTROPY = Entropy(range(NOW - 5000, NOW + 5000), [DASH, DATA[:21], DASH, DATA[:16], DATA[16:]], [3_141_592_653])
NANOID = "useandom-26T198340PX75pxJACKVERYMINDBUSHWOLF_GQZbfghjklqvwyzrict"


@pytest.mark.parametrize(
    "made",
    [
        str(NOW + 7),
        f"{NOW:x}",
        "3141592653",
        "1fyf8el",  # the same in base 36
        DATA[16:].hex(),
        str(UUID(bytes=DATA[:16], version=4)),
        urlsafe_b64encode(DATA[:21]).decode(),
        "".join(NANOID[byte & 63] for byte in reversed(DATA[:21])),
        "".join("0123456789abcdefghijklmnopqrstuvwxyz"[byte % 36] for byte in DATA[16:]),
    ],
)
def test_an_id_is_renamed_wherever_it_is_referred_to(made):
    page = (
        "<head><style>#x-{0}-y {{ fill: url(#x-{0}-y) }}</style></head>"
        '<a href="#x-{0}-y" aria-controls="menu x-{0}-y"></a><p id="x-{0}-y" style="mask: url(&quot;#x-{0}-y&quot;)">'
    )
    assert rename_generated_ids(page.format(made), ENTROPY) == page.format("kageid1")


@pytest.mark.parametrize(
    "markup",
    [
        f'<p id="post-{NOW - 86_400_000}" class="css-1x9f3k2" data-id="{UUID(int=2**127 + 12345)}">',
        f'<p>Your key is {DATA.hex()}, and id="{NOW}"</p>',
        f'<img src="/a.png?t={NOW}" alt="{NOW}" style="background: url(/b.png?t={NOW})"><a href="/?t={NOW}">',
        f'<input value="{DATA.hex()}">',
    ],
)
def test_other_ids_text_and_urls_stay(markup):
    page = '<i id="{}"></i>' + markup
    assert rename_generated_ids(page.format(NOW), ENTROPY) == page.format("kageid1")
