"""The code blocks of the README and of docs/."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(language, page="*"):
    pattern = re.compile(rf"^```{language}\n(.*?)^```", re.DOTALL | re.MULTILINE)
    return [
        text for each in PAGES if each.match(page) for text in pattern.findall(each.read_text())
    ]


def commands(page="*"):
    lines = "".join(blocks("sh", page)).replace("\\\n", " ").splitlines()
    return [re.sub(r"\s+#.*", "", line) for line in lines if line]


def needs_cluster(command):
    on_a_cluster = "list|logs|status|ui|kill|wait|trigger|submit --master k8s"
    return re.match(rf"kubectl|helm|iskra ({on_a_cluster})", command)
