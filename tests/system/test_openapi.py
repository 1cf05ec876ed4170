"""Holds the daemon to schema/openapi.json.

The requests come from the specification's own examples. So a new route, parameter or field needs
only its entry there, and this file changes only where a list would otherwise be empty.
"""

import http.client
import json
import re
import unittest
import urllib.parse

from harness import (ON_POSTGRESQL, PADDING, PATIENCE_SECONDS, ROOT, TRANSPOSE, batch, launch,
                     recorded_batches, wait_for)
from runs import RunsTestCase, recording

try:
    import jsonschema
except ImportError:
    jsonschema = None
try:
    import openapi_spec_validator
except ImportError:
    openapi_spec_validator = None

SPECIFICATION = json.loads((ROOT / "schema" / "openapi.json").read_text())
RIGHTS = ("ingest", "read", "triage", "admin")
TIME = r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$"
MORE_QUERIES = {"/api/v1/compare": [{"head": "attention"}],
                "/api/v1/diff": [{"base": "base", "head": "attention"}]}


def resolved(node):
    """A copy with every reference replaced by what it names."""
    if isinstance(node, list):
        return [resolved(item) for item in node]
    if not isinstance(node, dict):
        return node
    if "$ref" not in node:
        return {key: resolved(value) for key, value in node.items()}
    _, _, section, name = node["$ref"].split("/")
    return resolved(SPECIFICATION["components"][section][name])


def closed(schema):
    """The published schemas allow further fields, for later releases. This one does not."""
    schema = dict(schema)
    for part in map(closed, schema.pop("allOf", [])):
        schema["properties"] = {**part["properties"], **schema.get("properties", {})}
        schema["required"] = part["required"] + schema.get("required", [])
    if "properties" in schema:
        schema["properties"] = {name: closed(part) for name, part in schema["properties"].items()}
        schema["additionalProperties"] = False
    if "items" in schema:
        schema["items"] = closed(schema["items"])
    if "anyOf" in schema:
        schema["anyOf"] = [closed(part) for part in schema["anyOf"]]
    if schema.get("format") == "date-time":
        schema["pattern"] = TIME
    return schema


def described_fields(schema, prefix=""):
    for part in [schema, *schema.get("anyOf", [])]:
        for name, inner in part.get("properties", {}).items():
            yield f"{prefix}.{name}"
            yield from described_fields(inner, f"{prefix}.{name}")
    if "items" in schema:
        yield from described_fields(schema["items"], prefix)


def given_fields(value, prefix=""):
    for item in value if isinstance(value, list) else []:
        yield from given_fields(item, prefix)
    for name, inner in value.items() if isinstance(value, dict) else []:
        yield f"{prefix}.{name}"
        yield from given_fields(inner, f"{prefix}.{name}")


# What only reads comes first, and what deletes last.
OPERATIONS = [(method.upper(), path, resolved(item[method]))
              for method in ("get", "post", "put", "delete")
              for path, item in SPECIFICATION["paths"].items() if method in item]


def query_parameters(operation):
    return [parameter for parameter in operation.get("parameters", [])
            if parameter["in"] == "query"]


class OpenApi(RunsTestCase):
    def call(self, method, path, operation, id="none", query=None, body=None, token=None):
        """The status, the type and the bytes of the reply. The rest comes from the examples."""
        query = {**{parameter["name"]: parameter["example"]
                    for parameter in query_parameters(operation) if parameter.get("required")},
                 **(query or {})}
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        for kind, content in operation.get("requestBody", {}).get("content", {}).items():
            example = content["example"]
            body = body or (example if isinstance(example, str) else json.dumps(example))
            headers["Content-Type"] = kind
        connection = http.client.HTTPConnection("127.0.0.1", self.daemon.port, PATIENCE_SECONDS)
        self.addCleanup(connection.close)
        target = path.replace("{id}", id) + ("?" + urllib.parse.urlencode(query) if query else "")
        connection.request(method, target, body, headers)
        reply = connection.getresponse()
        result = reply.status, reply.headers.get_content_type(), reply.read()
        connection.close()
        return result

    def check(self, operation, reply, status):
        """Returns the reply's JSON, if that is what it holds."""
        actual, kind, body = reply
        self.assertEqual(actual, status, body[:300])
        responses = operation["responses"]
        content = responses.get(str(status), responses["default"])["content"]
        self.assertTrue({kind, kind.split("/")[0] + "/*"} & set(content), kind)
        if kind != "application/json":
            return None
        value = json.loads(body)
        validator = jsonschema.Draft202012Validator(closed(content[kind]["schema"]))
        self.assertEqual([f"{error.json_path}: {error.message}"
                          for error in validator.iter_errors(value)][:3], [])
        return value

    def fill(self):
        """Something for every list, with fields both given and null. Returns ids by collection."""
        (self.folder / "teams").write_text('{"vision": {"users": ["u1"]}}')
        self.daemon.post("resend?since=1h")
        self.daemon.stop()
        self.daemon.sql("UPDATE upkeep SET steady_ns = 1")  # for a warning
        self.restart("--webhook", self.dead_url(), "--teams-file", self.folder / "teams")
        lines = [{"file": "k.cu", "line": 7, "access": "load", "wavefronts": 32,
                  "excess_wavefronts": 31}, {"offset": 96, "wavefronts": 2, "excess_wavefronts": 1}]
        explained = {"lines": lines, "races": [{"offset": 96, "certain": True}], "fixes": [
            PADDING, {**PADDING, "kind": "swizzle", "bits": 5, "base": 2, "shift": 5},
            {**PADDING, "kind": "data"}]}
        self.send_runs(1, 1, 1, 1, 16, job="4411", user="u1", cluster="east",
                       branch="main", source={"driver": "580.159"}, labels={"team": "vision"},
                       kernels=[{**TRANSPOSE, **explained}], attachment={"mode": "left"},
                       problems=[{"code": "window_lost", "message": "why"}])
        self.daemon.send(recorded_batches()[0])
        self.daemon.send(batch([[0]], workload="bare", columns=["kernel"],
                               kernels=[{"symbol": "k"}],
                               source=dict.fromkeys(["host", "rank", "gpu_uuid", "sms"])))
        self.daemon.send(batch([launch()], run="blind", workload="blind", source={"gpu_uuid": "G"},
                               problems=[{"code": "forbidden"}]))
        self.daemon.post("heartbeats", '{"host":"quiet"}')
        self.daemon.post("rules", '{"workload":"bare","degree_threshold":0.5}')
        wait_for(lambda: len(self.daemon.items("workloads")) == 4, "the rollups")
        for hours, name in enumerate(["repeat-0", "base", "attention"]):
            self.send_all(recording(name, hours, {"libraries": {"cudnn": name}}, workload="timed"))
        (regression,) = self.daemon.items("regressions", kind="conflicts")
        (of_time,) = self.daemon.items("regressions", kind="time")
        page = self.daemon.request("GET", "/").text
        return {"kernels": regression["kernel_id"], "runs": "r5", "regressions": regression["id"],
                "time": of_time["id"], "static": re.search(r'static/([\w/]+\.css)', page)[1]}

    def test_it_is_served_and_has_every_route_and_parameter(self):
        self.assertEqual(self.daemon.get("openapi.json"), SPECIFICATION)
        served = {(route["method"], route["path"], name)
                  for route in self.daemon.get("/api/v1")["routes"]
                  for name in ["", *route["parameters"]]}
        described = {(method, path, parameter["name"]) for method, path, operation in OPERATIONS
                     for parameter in [{"name": ""}, *query_parameters(operation)]}
        self.assertEqual(served - described, set(), "add these to schema/openapi.json")
        self.assertEqual(described - served, set(), "the daemon has none of these")

    @unittest.skipUnless(openapi_spec_validator, "openapi-spec-validator is not installed")
    def test_it_is_valid(self):
        openapi_spec_validator.validate(SPECIFICATION)

    @unittest.skipUnless(jsonschema, "jsonschema is not installed")
    def test_replies_have_exactly_the_described_fields(self):
        ids = self.fill()
        for method, path, operation in OPERATIONS:
            if ON_POSTGRESQL and path == "/api/v1/backup":
                self.check(operation, self.call(method, path, operation), 409)
                continue
            with self.subTest(f"{method} {path}"):
                id = ids[path.split("/{id}")[0].split("/")[-1]] if "{id}" in path else ""
                queries = [{parameter["name"]: parameter["example"]}
                           for parameter in query_parameters(operation)
                           if "example" in parameter and method == "GET"]
                queries += MORE_QUERIES.get(path, [])
                seen = set()
                for query in (queries := [{}, *queries]):
                    reply = self.call(method, path, operation, id, query)
                    value = self.check(operation, reply, 200)
                    seen.update(given_fields(value))
                    if value and value.get("next") and "cursor" not in query:
                        queries.append({**query, "cursor": value["next"]})
                if "/regressions/{id}" in path:
                    reply = self.call(method, path, operation, ids["time"])
                    seen.update(given_fields(self.check(operation, reply, 200)))
                content = operation["responses"]["200"]["content"].get("application/json", {})
                self.assertEqual(set(described_fields(closed(content.get("schema", {})))) - seen,
                                 set(), "no reply had these fields")

    @unittest.skipUnless(jsonschema, "jsonschema is not installed")
    def test_refusals_are_as_described(self):
        for method, path, operation in OPERATIONS:
            with self.subTest(f"{method} {path}"):
                if "{id}" in path:
                    self.assertIn("404", operation["responses"])
                    self.check(operation, self.call(method, path, operation), 404)
                if "requestBody" in operation:
                    self.check(operation, self.call(method, path, operation, body="?"), 400)
                for parameter in query_parameters(operation):
                    name, schema = parameter["name"], parameter["schema"]
                    outside = ["other"] if "enum" in schema else [
                        schema[bound] * factor
                        for bound, factor in [("minimum", 0), ("maximum", 2)] if bound in schema]
                    for value in outside:
                        self.check(operation,
                                   self.call(method, path, operation, query={name: value}), 400)

    def test_each_route_needs_the_described_right(self):
        for right in RIGHTS:
            (self.folder / right).write_text(f"{right}-s3cret")
        self.restart(*(f"--{right}-token-file={self.folder / right}" for right in RIGHTS))
        for method, path, operation in OPERATIONS:
            needed = [right for requirement in operation.get("security", SPECIFICATION["security"])
                      for right in requirement.get("token", [])]
            for right in (None, *RIGHTS):
                status, _, _ = self.call(method, path, operation, token=right and f"{right}-s3cret")
                self.assertEqual(status not in (401, 403), not needed or right in needed,
                                 (method, path, right))
