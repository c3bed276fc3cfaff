"""What runs in the sandbox before each script, to give it `args` and `ctx`.

Only JSON text crosses to the host, so that building it counts against the script's own limits.
A script can call `_host` and `_outside` itself: every check is on the host's side.
"""

NOTHING = "<coroutine object _nothing>"
"""The value of a script that ends in `ctx.say(...)` or the like, without `await`."""

PRELUDE = """
import json as _json

class _Record:
    def __init__(self, fields):
        self._fields = fields
        for name, value in fields.items():
            setattr(self, name, value)
    def __getitem__(self, name):
        return self._fields[name]
    def __contains__(self, name):
        return name in self._fields
    def __repr__(self):
        return repr(self._fields)
    def get(self, name, default=None):
        return self._fields.get(name, default)

class _Entity(_Record):
    def __str__(self):
        return self.name

class _Response(_Record):
    def json(self):
        return _json.loads(self.text)

def _plain(value):
    if isinstance(value, _Record):
        return value._fields
    if hasattr(value, "isoformat"):
        return value.isoformat()
    raise TypeError(f"a {type(value).__name__} is not JSON data")

def _pack(value):
    return _json.dumps(value, default=_plain)

def _do(name, *given):
    return _json.loads(_host(name, _pack(given)))

async def _ask(name, *given):
    return _json.loads(await _outside(name, _pack(given)))

async def _nothing():
    return None

class _Store:
    async def get(self, key, default=None):
        found = _do("get", key)
        return default if found is None else _json.loads(found)
    def set(self, key, value):
        _do("set", key, _pack(value))
        return _nothing()
    def delete(self, key):
        _do("set", key, None)
        return _nothing()
    async def keys(self, prefix=""):
        return _do("keys", prefix)

class _Context:
    def __init__(self, given):
        self.entity = _Entity(given["entity"])
        self.room = given["room"]
        self.asof = given["asof"]
        self.store = _Store()
    def say(self, text):
        _do("say", str(text))
        return _nothing()
    def fail(self, text):
        _do("fail", str(text))
    def quote(self, text):
        return _do("quote", str(text))
    async def present(self):
        return [_Entity(one) for one in _do("present")]
    async def run(self, line, /, **named):
        return _Record(await _ask("run", line, named))
    async def http_get(self, url, params=None, headers=None):
        return _Response(await _ask("http_get", url, params or {}, headers or {}))
    async def search(self, query, engine="", before=None, limit=8):
        return [_Record(hit) for hit in await _ask("search", query, engine, before, limit)]
    async def read(self, url, asof=None):
        return _Record(await _ask("read", url, asof))
    async def call(self, connector, tool, arguments=None, /, **named):
        return await _ask("call", connector, tool, {**(arguments or {}), **named})
    async def request(self, connector, method, path="", query=None, json=None, form=None):
        return await _ask("request", connector, method.upper(), path, query or {}, json, form)

args = _Record(_given["args"])
ctx = _Context(_given)
"""
