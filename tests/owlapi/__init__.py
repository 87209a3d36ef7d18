"""The real OWL API, as Debian's libowlapi-java installs it, in one process that serves every request."""

import os
import shutil
import subprocess
from pathlib import Path

SYNTAXES = ["rdfxml", "turtle", "owlxml", "functional", "manchester", "jsonld"]
EVERYTHING = Path(__file__).with_name("everything.ofn")
# The runs are too short to repay the optimising compiler or a parallel collector.
QUICK = ["-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmn128m"]

_JARS = Path("/usr/share/java")
_LIBRARIES = """owlapi-api owlapi-apibinding owlapi-impl owlapi-oboformat owlapi-parsers owlapi-rio owlapi-tools
    atinject-jsr330-api caffeine commons-codec commons-io commons-lang3 commons-logging commons-rdf-api commons-text
    guava hppcrt httpclient httpclient-cache httpcore jackson-annotations jackson-core jackson-databind jaxb-api
    jsonld-java jsr305 rdf4j-model* rdf4j-rio-* rdf4j-util slf4j-api slf4j-nop xz"""


def is_installed():
    return bool(shutil.which("javac")) and (_JARS / "owlapi-api.jar").exists()


class OwlApi(subprocess.Popen):
    def __init__(self):
        jars = dict.fromkeys(str(jar.resolve()) for name in _LIBRARIES.split() for jar in _JARS.glob(f"{name}.jar"))
        command = ["java", *QUICK, "-cp", os.pathsep.join(jars), str(Path(__file__).with_name("OwlApi.java"))]
        super().__init__(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")

    def request(self, *words):
        """The lines of the reply. OwlApi.java lists the requests."""
        print(*words, sep="\t", file=self.stdin, flush=True)
        lines = []
        while (line := self.stdout.readline()) != "\n":
            assert line, "Java has stopped"
            lines.append(line.removesuffix("\n"))
        assert not (lines and lines[0].startswith("failed: ")), lines[0].replace("\\n", "\n")
        return lines
