"""A real server on a free port of loopback."""

import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager

import httpx


class Server(httpx.Client):
    def __init__(self, *arguments, environment=()):
        line = [sys.executable, "-m", "reasoner", "serve", "--port", "0", *map(str, arguments)]
        self.process = subprocess.Popen(line, stdout=subprocess.PIPE, text=True, env=os.environ | dict(environment))
        self.greeting = self.process.stdout.readline()
        self.url = re.search(r"http://[\d.:]+", self.greeting)[0]
        super().__init__(base_url=self.url, timeout=180, trust_env=False)

    def __exit__(self, *_):
        self.close()
        self.process.terminate()
        try:
            self.process.communicate(timeout=60)
        finally:
            self.process.kill()

    def ask(self, node):
        (answer,) = self.get("/ask", params={"q": node}).raise_for_status().json()["answers"]
        return answer["posterior"]

    def observe(self, *findings, **more):
        return self.post("/observations", json={"findings": findings, **more})

    def send_text(self, method, path, media, text):
        return self.request(method, path, content=text, headers={"Content-Type": media})

    def select(self, query):
        found = self.post("/sparql", data={"query": query}).raise_for_status().json()
        return [[cell["value"] for cell in row.values()] for row in found["results"]["bindings"]]

    @property
    def version(self):
        return self.get("/status").json()["version"]

    @contextmanager
    def subscribed(self, name, **parameters):
        """Gives an iterator of events, each a dict of its fields."""

        def events(lines):
            for _ in range(12):  # heartbeats count too, so that a missing event fails in three minutes
                if event := dict(line.split(": ", 1) for line in iter(lines.__next__, "") if line != ":"):
                    yield event | {"data": json.loads(event["data"])}

        with self.stream("GET", f"/subscribe/{name}", params=parameters) as response:
            yield events(response.raise_for_status().iter_lines())
