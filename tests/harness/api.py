"""A small Kubernetes client. Kinds are named by their plural, as in `api.get("nodes", "n1")`."""

import http.client
import json
import select
import ssl
import threading
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode, urlsplit

Object = dict[str, Any]
MERGE = "application/merge-patch+json"
STRATEGIC = "application/strategic-merge-patch+json"


class ApiError(AssertionError):
    def __init__(self, request: str, status: int, body: bytes) -> None:
        self.status, self.body = status, body.decode(errors="replace")
        super().__init__(f"{request}: {status} {self.body[:1500]}")


class Api:
    """Safe to share between threads. The namespace is "default" unless one is given."""

    def __init__(self, url: str, tls: ssl.SSLContext, token: str | None) -> None:
        self.url, self.tls, self.token = url, tls, token
        self._local = threading.local()
        self._resources: dict[str, Object] = {}

    def connect(self, timeout: float | None = 120) -> http.client.HTTPSConnection:
        host = urlsplit(self.url).netloc
        return http.client.HTTPSConnection(host, context=self.tls, timeout=timeout)

    def credentials(self) -> dict[str, str]:
        return {"Authorization": f"Bearer {self.token}"} if self.token else {}

    def raw(
        self, method: str, path: str, body: object = None, headers: Mapping[str, str] | None = None
    ) -> tuple[int, bytes]:
        connection = getattr(self._local, "connection", None) or self.connect()
        self._local.connection = None
        if connection.sock and select.select([connection.sock], [], [], 0)[0]:
            connection.close()  # The server hung up while it was idle.
        sent = {"Content-Type": "application/json", **self.credentials(), **(headers or {})}
        connection.request(method, path, None if body is None else json.dumps(body), sent)
        response = connection.getresponse()
        reply = response.status, response.read()
        self._local.connection = connection
        return reply

    def call(
        self, method: str, path: str, body: object = None, content_type: str = "application/json"
    ) -> Object:
        __tracebackhide__ = True
        status, text = self.raw(method, path, body, {"Content-Type": content_type})
        if status >= 300:
            raise ApiError(f"{method} {path}", status, text)
        reply: Object = json.loads(text)
        return reply

    def _discover(self) -> None:
        groups = self.call("GET", "/apis")["groups"]
        for root in [
            "/api/v1",
            *(f"/apis/{g['preferredVersion']['groupVersion']}" for g in groups),
        ]:
            status, text = self.raw("GET", root)
            for resource in json.loads(text)["resources"] if status == 200 else []:
                if "/" not in resource["name"]:
                    for key in (resource["name"], resource["kind"]):
                        self._resources.setdefault(key, {**resource, "root": root})

    def path(self, kind: str, name: str = "", namespace: str | None = "default") -> str:
        """`name` may end in a subresource, as in "n1/status". No namespace means all of them."""
        if kind not in self._resources:
            self._discover()
        resource = self._resources[kind]
        scope = f"namespaces/{namespace}" if resource["namespaced"] and namespace else ""
        return "/".join(filter(None, [resource["root"], scope, resource["name"], name]))

    def get(self, kind: str, name: str, namespace: str = "default") -> Object:
        return self.call("GET", self.path(kind, name, namespace))

    def exists(self, kind: str, name: str, namespace: str = "default") -> bool:
        return bool(self.items(kind, namespace, fieldSelector=f"metadata.name={name}"))

    def items(self, kind: str, namespace: str | None = None, **query: str) -> list[Object]:
        listed = self.call("GET", f"{self.path(kind, '', namespace)}?{urlencode(query)}")
        return list(listed.get("items", []))  # Kubernetes 1.30 omits some kinds' empty lists.

    def names(self, kind: str, namespace: str | None = None, **query: str) -> set[str]:
        return {item["metadata"]["name"] for item in self.items(kind, namespace, **query)}

    def create(self, body: Object) -> Object:
        namespace = body["metadata"].get("namespace", "default")
        return self.call("POST", self.path(body["kind"], "", namespace), body)

    def apply(self, body: Object) -> Object:
        """Creates the object, or replaces what an earlier `apply` gave it."""
        meta = body["metadata"]
        path = self.path(body["kind"], meta["name"], meta.get("namespace", "default"))
        query = "?fieldManager=harness&force=true"
        return self.call("PATCH", path + query, body, "application/apply-patch+yaml")

    def patch(
        self, kind: str, name: str, body: object, how: str = MERGE, namespace: str = "default"
    ) -> Object:
        return self.call("PATCH", self.path(kind, name, namespace), body, how)

    def delete(
        self, kind: str, name: str = "", namespace: str = "default", grace: int | None = None
    ) -> None:
        """Without a name, deletes every object of the kind."""
        options = {"gracePeriodSeconds": grace, "propagationPolicy": "Background"}
        self.call("DELETE", self.path(kind, name, namespace), options)
