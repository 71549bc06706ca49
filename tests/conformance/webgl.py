"""Running graph models on the WebGL back end of TensorFlow.js, in headless Chromium."""

import functools
import http.server
import json
import os
import queue
import shutil
import subprocess
import threading
from pathlib import Path

HERE = Path(__file__).parent
PAGE = '<script src="tf.js"></script><script type="module" src="webgl_page.mjs"></script>'
# A software GPU, and no traffic but the page's own.
FLAGS = [
    "--headless",
    "--use-angle=swiftshader",
    "--enable-unsafe-swiftshader",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


def run_in_webgl(folder, jobs):
    """For each job, as webgl_page.mjs describes them, its {"outputs": ...} or {"error": ...}."""
    (folder / "index.html").write_text(PAGE)
    (folder / "jobs.json").write_text(json.dumps(jobs))
    shutil.copy(HERE / "webgl_page.mjs", folder)
    shutil.copy(HERE / "node_modules/@tensorflow/tfjs/dist/tf.min.js", folder / "tf.js")
    answers = queue.Queue()

    class Handler(http.server.SimpleHTTPRequestHandler):
        def do_POST(self):
            answers.put(json.loads(self.rfile.read(int(self.headers["Content-Length"]))))
            self.send_response(204)
            self.end_headers()

    handler = functools.partial(Handler, directory=folder)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        command = [shutil.which("chromium"), *FLAGS, f"--user-data-dir={folder / 'profile'}"]
        # With a port to be driven through, it stays until it is ended.
        command += ["--remote-debugging-port=0", f"http://127.0.0.1:{server.server_port}/"]
        if os.geteuid() == 0:
            command.append("--no-sandbox")
        with subprocess.Popen(command, stderr=subprocess.DEVNULL) as browser:
            try:
                return answers.get(timeout=600)
            finally:
                browser.terminate()
                server.shutdown()
