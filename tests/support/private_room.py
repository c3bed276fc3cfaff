"""A team's room with a corpus, an MCP server and a board. Each secret in it says zebra."""

from tests.support import corpora
from tests.support.mcp_servers import PLAIN

PRIVATE_WORLD = f"""
name: Workbench
start: hall
everywhere: [web]
connectors:
  payroll: {{command: [python, -S, {PLAIN}], timeless: true}}
commands:
  anywhere: "await ctx.call('payroll', 'echo', {{'q': 'zebra'}})"
rooms:
  hall:
    title: Hall
    exits: {{north: team}}
    agents: {{Clerk: You look things up.}}
    tools: [{{use: search, verbs: {{search: find, fetch: archive}}}}, research, board, watch]
    commands:
      run: {{args: {{line: str}}, code: "(await ctx.run(args.line))['text']"}}
      seek: "await ctx.search('salary', engine='corpus:staff')"
      open: "await ctx.read('corpus://staff/pay')"
  team:
    title: Team
    members: [Bob, Clerk]
    exits: {{south: hall}}
    tools:
      - use: search
        verbs: {{search: find, fetch: archive}}
        engines: ["corpus:staff"]
      - {{use: mcp, connector: payroll, only: [echo]}}
      - markets
      - board
      - watch
    commands:
      keep: "await ctx.store.set('plan', 'zebra')"
"""


def build_staff():
    pay = {"docid": "pay", "title": "Pay", "url": "https://staff.example/pay"}
    rise = {"docid": "rise", "title": "The zebra's rise"}
    text = "The salary of the zebra keeper was raised in the spring, as the board had agreed."
    documents = [
        one | {"text": f"{text} {one['docid']}", "date": "2020-01-01"} for one in (pay, rise)
    ]
    corpora.build("staff", documents)
