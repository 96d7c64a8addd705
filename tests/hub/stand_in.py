"""A small Hub on loopback: the routes that pushing and loading use."""

import base64
import hashlib
import json
import re
import threading
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

WRITE_TOKEN = "hf_stand_in_write"
READ_TOKEN = "hf_stand_in_read"


@dataclass
class Repo:
    private: bool
    branches: dict = field(default_factory=lambda: {"main": {}})
    commits: int = 0

    def sha(self, branch):
        return hashlib.sha1(repr(sorted(self.branches[branch].items())).encode()).hexdigest()

    def branch_of(self, revision):
        return next((name for name in self.branches if revision in (name, self.sha(name))), None)


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.repos = {}
        self.blobs = {}
        self.drop_at = None
        self.commit_status = 200
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *arguments):
        pass

    def reply(self, content, status=200, headers=()):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            self.send_header(name, str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def missing(self, what):
        self.reply({"error": what}, 404, {"X-Error-Code": f"{what}NotFound"})

    def route(self):
        hub = self.server
        path = unquote(urlsplit(self.path).path)
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if hub.drop_at and hub.drop_at in path:
            return self.connection.close()
        if path.startswith("/blobs/"):
            hub.blobs[path.removeprefix("/blobs/")] = self.body
            return self.reply({})
        if path == "/api/validate-yaml":
            return self.reply({})
        if path == "/api/repos/create":
            return self.create(json.loads(self.body))
        if path.endswith("/objects/batch"):
            objects = json.loads(self.body)["objects"]
            return self.reply(
                {
                    "objects": [
                        o | {"actions": {"upload": {"href": f"{hub.url}/blobs/{o['oid']}"}}} for o in objects
                    ]
                }
            )
        found = re.fullmatch(
            r"(?:/api)?(?:/models|/datasets)?/([^/]+/[^/]+)(?:/([\w-]+)/([^/]+)/?(.*))?", path
        )
        if not found or found[1] not in hub.repos:
            return self.missing("Repo")
        self.name, action, revision, self.file = found.groups()
        self.repo = hub.repos[self.name]
        if action == "auth-check":
            return self.reply(
                {}, 200 if self.headers.get("Authorization") == f"Bearer {WRITE_TOKEN}" else 403
            )
        if action == "branch":
            self.repo.branches[revision] = dict(self.repo.branches["main"])
            return self.reply({})
        self.branch = self.repo.branch_of(revision or "main")
        if self.branch is None:
            return self.missing("Revision")
        self.files = self.repo.branches[self.branch]
        return getattr(self, (action or "revision").replace("-", "_"))()

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self, request):
        if self.headers.get("Authorization") != f"Bearer {WRITE_TOKEN}":
            return self.reply({"error": "no right to write"}, 403)
        name = f"{request.get('organization') or 'me'}/{request['name']}"
        private = request.get("private") or request.get("visibility") == "private"
        self.server.repos.setdefault(name, Repo(bool(private)))
        self.reply({"url": f"{self.server.url}/{'datasets/' * (request.get('type') == 'dataset')}{name}"})

    def revision(self):
        siblings = [{"rfilename": name} for name in self.files]
        self.reply(
            {
                "id": self.name,
                "sha": self.repo.sha(self.branch),
                "private": self.repo.private,
                "siblings": siblings,
            }
        )

    def entries(self):
        folders = {name.rpartition("/")[0] for name in self.files} - {""}
        return [{"type": "directory", "path": name, "oid": "0"} for name in folders] + [
            {"type": "file", "path": name, "size": len(content), "oid": hashlib.sha1(content).hexdigest()}
            for name, content in self.files.items()
        ]

    def tree(self):
        if self.file and not any(name.startswith(f"{self.file}/") for name in self.files):
            return self.missing("Entry")
        deep = "recursive=true" in self.path.lower()
        below = [entry for entry in self.entries() if entry["path"].startswith(f"{self.file}/".lstrip("/"))]
        self.reply([entry for entry in below if deep or entry["path"].rpartition("/")[0] == self.file])

    def paths_info(self):
        self.reply([entry for entry in self.entries() if entry["path"] in unquote(self.body.decode())])

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = {path: "lfs" if path.endswith((".safetensors", ".parquet")) else "regular" for path in paths}
        self.reply(
            {"files": [{"path": path, "uploadMode": modes[path], "shouldIgnore": False} for path in paths]}
        )

    def commit(self):
        if self.server.commit_status != 200:
            return self.reply({"error": "refused"}, self.server.commit_status)
        for line in map(json.loads, self.body.splitlines()):
            value = line["value"]
            if line["key"] == "file":
                self.files[value["path"]] = base64.b64decode(value["content"])
            elif line["key"] == "lfsFile":
                self.files[value["path"]] = self.server.blobs[value["oid"]]
            elif line["key"] == "deletedFile":
                del self.files[value["path"]]
        self.repo.commits += 1
        sha = self.repo.sha(self.branch)
        self.reply({"commitOid": sha, "commitUrl": f"{self.server.url}/{self.name}/commit/{sha}"})

    def resolve(self):
        if self.file not in self.files:
            return self.missing("Entry")
        content = self.files[self.file]
        self.reply(
            content,
            headers={
                "ETag": f'"{hashlib.sha1(content).hexdigest()}"',
                "X-Repo-Commit": self.repo.sha(self.branch),
            },
        )
