"""A registry on loopback with one image, which is empty: registry.py PORT GATE.

It holds the layer back until the file GATE exists.
"""
import gzip
import hashlib
import json
import os
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MANIFEST_TYPE = "application/vnd.oci.image.manifest.v1+json"


def digest(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


def described(kind, data):
    return {"mediaType": "application/vnd.oci.image." + kind, "digest": digest(data),
            "size": len(data)}


ARCHIVE = bytes(1024)
LAYER = gzip.compress(ARCHIVE)
CONFIG = json.dumps({"os": "linux", "config": {},
                     "architecture": {"x86_64": "amd64"}.get(os.uname().machine, "arm64"),
                     "rootfs": {"type": "layers", "diff_ids": [digest(ARCHIVE)]}}).encode()
MANIFEST = json.dumps({"schemaVersion": 2, "mediaType": MANIFEST_TYPE,
                       "config": described("config.v1+json", CONFIG),
                       "layers": [described("layer.v1.tar+gzip", LAYER)]}).encode()
BODIES = {"": b"{}", "latest": MANIFEST,
          **{digest(each): each for each in (MANIFEST, CONFIG, LAYER)}}


class Registry(BaseHTTPRequestHandler):
    def do_HEAD(self):
        body = BODIES.get(self.path.rpartition("/")[2], b"")
        self.send_response(200 if body else 404)
        self.send_header("Content-Type", MANIFEST_TYPE)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Docker-Content-Digest", digest(body))
        self.end_headers()
        return body

    def do_GET(self):
        body = self.do_HEAD()
        while body == LAYER and not os.path.exists(sys.argv[2]):
            time.sleep(0.01)
        self.wfile.write(body)

    def log_message(self, *_):
        pass


server = ThreadingHTTPServer(("127.0.0.1", int(sys.argv[1])), Registry)
print("listening", flush=True)
server.serve_forever()
