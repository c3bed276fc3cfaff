"""What `help` says about subjects that are no one verb. The first line is each one's summary."""

FIRST_VERBS = [
    "look",
    "go",
    "map",
    "who",
    "say",
    "tell",
    "read",
    "more",
    "stop",
    "notebook",
    "set",
    "quit",
]
"""The verbs that `help` lists besides the room's own."""

TOPIC_VERBS = {
    "basics": "look go goto home back exits map get drop give inventory help commands stop quit",
    "talking": "who say emote tell page whisper reply mail ignore unignore shout mute unmute",
    "searching": "web data read more search trace readiness spend",
    "sharing": "notebook invite uninvite",
    "agents": "agent approvals approve deny",
    "macros": "macro alias unalias",
    "account": "describe password token logout",
    "display": "set",
    "building": "build",
    "connectors": "connect",
    "admin": "grant revoke timelock invitation kick ban unban announce cache stats",
}
"""The first words of the verbs that each topic lists."""

TOPICS = {
    "basics": """Looking about, walking and carrying.
look shows the room; look THING, or x THING, a person, item or exit in it.
Type an exit's name to walk through it. exits says where each leads, map draws the nearest rooms, \
and goto ROOM jumps. back returns to where you just were, and home to the first room.
get, drop, give and inventory handle items; get all takes all that is loose.
Options are name:value words anywhere in a line, with quotes round a value that has spaces. \
-- ends them.
stop, or Ctrl-C, ends a slow command. quit leaves.""",
    "talking": """Speaking to a room, to one person or to everyone.
  say hello, or "hello
  emote waves, or :waves
  tell Ada hello, or page Ada=hello
  whisper Ada hello
  reply thanks
  shout hello
A tell reaches anyone, and waits for those who are away; a whisper needs them in the room. \
reply answers the last of either, and mail shows them again.
Everyone online hears a shout, unless they have typed mute. ignore NAME silences one person.
A resident agent answers when you say its name.""",
    "dates": """Asking what was known on a date.
Add before:DATE or asof:DATE to a verb that takes one, and nothing later is shown:
  find senate polls before:2004-11-01
  wiki Pluto asof:2006-01-01
A bare day, month or year means its start, in UTC. These are dates too:
  asof:2006-01-01T14:00Z
  asof:"1 March 2006"
  asof:yesterday
  asof:"3 weeks ago"
In a room that has them, these show how things went over time:
  changes Pluto before:2007-01-01
  timeline referendum by:month
read and more keep the date of the search that they go on from. A source that cannot keep to a \
date is not asked; sources says which can, and how.
A time lock is a date that a world, a room or an account always has, and look shows it. \
You may ask about an earlier date, but never a later one.""",
    "searching": """Finding pages, and reading them.
A room's verbs are its tools, and look lists them. Where there is find:
  find tidal power
  find tidal power sort:date
  read 1
  read 1 section:History
  read 1 match:"first plant"
  more
"Not answered" names each source that could not be asked, and why. sources lists them all, and \
trace last shows where the time went.
search is different: it looks through this world's rooms, people, items and verbs.""",
    "sharing": """Keeping findings, and working with others.
In a room that has a board and watches, after a search:
  pin 1 worth a second look
  note ask about the second figure
  board
  watch add tidal power every:6h
A watch asks again every so often, and reports only new hits. read N and pin N mean the list \
that you last saw. In a room that has members, invite NAME lets someone in.""",
    "agents": """Working with resident agents, and deciding what they may do.
Say a resident's name, or send it a tell, to give it a task. A call that needs approval is \
held: approvals shows it with its exact arguments, and approve N or deny N decides it.""",
    "account": """Your description, your password, and tokens for programs.
A token lets a program act as you, and can be kept to one room or to reading. \
help token new has the limits.""",
    "macros": """Making verbs of your own.
  alias f find
  macro create greet say Hello, $1!; look $1
; separates steps. $1 to $9 are the words after the name, and $* is all the rest.
  macro create seek try: go $1; else: say No way: ${error.message}
  macro create news let r = find $*; if r.results: read 1; else: say Nothing yet
try: goes on after a failure, and if PATH: runs a step only if a result has that. else: follows \
either.
They stay with your account, and work in every room. macro list shows them. A builder can give one \
to a room with macro publish. help macro create has the whole language.""",
    "building": """Making rooms, exits, items and tools from inside.
It needs the builder role, which an admin gives with: grant NAME builder
  build room attic The Attic
  build link up attic back:down
  up
  build describe Dust, and one round window.
  build mount search
build code writes a verb in Python. It needs a further right: grant NAME world.code
Each edit is live and stored at once. build history lists them, build revert undoes one, and \
build export shows the whole as a world file. An admin's build save writes them into its files.
help build explains every building verb, and help connect how to add an MCP server's tools.""",
    "connectors": """Adding the tools of an MCP server.
connect add names a server, connect tools shows what it offers, and connect call tries one. \
A macro can then make a verb of it.""",
    "admin": """Accounts, invitations and the running server.
invitation new makes a code with which one person makes an account. grant gives them a role.""",
    "display": """Width, colour, screen readers and JSON.
  set width 50
  set colour off
  set screenreader on
  set output json
The width follows your window until you set one. A reply that is longer than the screen waits for \
more. set alone shows what is in force.""",
}
