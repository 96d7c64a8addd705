"""A real `mil serve`, in a process of its own."""

import os
import re
import subprocess
import sys

import requests


class Server:
    def __init__(self, flags, environment, python=sys.executable):
        command = [python, "-m", "modeling_mil", "serve", "--port", "0", *map(str, flags)]
        self.process = subprocess.Popen(
            command, stderr=subprocess.STDOUT, stdout=subprocess.PIPE, text=True, env=os.environ | environment
        )
        self.log = ""
        self.url = self.wait_for(r" at (http://\S+),")[1]
        self.session = requests.Session()
        self.session.trust_env = False  # no proxy
        assert self.session.get(f"{self.url}/healthz", timeout=60).json()["status"] == "ready"

    def wait_for(self, pattern):
        while not (found := re.search(pattern, self.log)):
            line = self.process.stdout.readline()
            assert line, self.log
            self.log += line
        return found

    def post(self, route, body=None, **settings):
        return self.session.post(self.url + route, json=body, timeout=60, **settings)

    def stop(self):
        """Gives all that it printed."""
        if not self.process.stdout.closed:
            self.process.terminate()
            with self.process.stdout as printed:
                self.log += printed.read()
            self.process.wait()
        return self.log
