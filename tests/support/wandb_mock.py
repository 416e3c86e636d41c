"""Just enough of a W&B server, on loopback, for the real client to log runs and to serve a sweep."""

import gzip
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class WandbMock(ThreadingHTTPServer):
    """Hands out ``trials``, each a mapping of parameters, and keeps what it is sent."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.trials, self.sweeps, self.runs, self.history = [], [], {}, {}
        self.down = False
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def environment(self, folder):
        return {
            "WANDB_MODE": "online",
            "WANDB_BASE_URL": self.url,
            "WANDB_API_KEY": "0" * 40,
            "WANDB_X_STATS_COREWEAVE_METADATA_BASE_URL": self.url,
            "WANDB_FINISH_TIMEOUT": "5",
            **dict.fromkeys(("WANDB_CONFIG_DIR", "WANDB_CACHE_DIR", "WANDB_DATA_DIR"), str(folder)),
            "NETRC": str(folder / "netrc"),
        }

    def answer(self, query, variables):
        operation = re.search(r"(?:query|mutation)\s+(\w+)", query)[1]
        project = {"id": "p", "name": "depth360", "entity": {"id": "e", "name": "team"}}
        if "upsertSweep" in query:
            self.sweeps.append(variables.get("input", variables)["config"])
            return {"upsertSweep": {"sweep": {"name": "sweep1", "project": project}, "configValidationWarnings": []}}
        if "createAgent" in query:
            return {"createAgent": {"agent": {"id": "agent1"}}}
        if "agentHeartbeat" in query:
            commands = [] if json.loads(variables["runState"]) else [self._next_command()]
            return {"agentHeartbeat": {"agent": {"id": "agent1"}, "commands": json.dumps(commands)}}
        if "upsertBucket" in query:
            if name := variables.get("name"):
                self.runs.setdefault(name, {}).update({k: v for k, v in variables.items() if v is not None})
            bucket = {"id": name or "run", "name": name or "run", "displayName": "run", "project": project}
            return {"upsertBucket": {"bucket": bucket, "inserted": True}}
        if "Sweep" in operation:
            sweep = {"id": "s", "name": "sweep1", "state": "RUNNING", "config": self.sweeps[-1], "runs": {"edges": []}}
            return {"project": {"sweep": sweep}}
        viewer = {"id": "u", "entity": "team", "username": "user", "flags": "{}", "teams": {"edges": []}}
        return {"viewer": viewer, "serverInfo": {"features": []}, "model": {"bucket": None}}

    def _next_command(self):
        if not self.trials:
            return {"type": "exit"}
        arguments = {name: {"value": value} for name, value in self.trials.pop(0).items()}
        return {"type": "run", "run_id": f"trial{len(self.trials)}", "program": "cli.py", "args": arguments}


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = json.loads(gzip.decompress(body) if self.headers.get("Content-Encoding") == "gzip" else body)
        if self.server.down:
            return self.send_error(503)
        reply = {}
        if self.path.endswith("/file_stream"):
            lines = request.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            self.server.history.setdefault(self.path.split("/")[-2], []).extend(map(json.loads, lines))
        elif re.search(r"mutation\s+\w*(Artifact|Files)", request["query"]):
            reply = {"errors": [{"message": "the mock stores no files"}]}
        else:
            reply = {"data": self.server.answer(request["query"], request.get("variables") or {})}
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        return self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *_):
        pass
