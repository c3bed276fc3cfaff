name: Showcase
start: crossroads
everywhere: [web, data]

connectors:
  desk: {command: [python, -m, toolrooms.demo_server]}
  house: {http: "${THIS_SERVER}"}

agents:
  - name: Checker
    persona: >-
      You check every story against a second source. If it holds, you give Writer the facts
      and both addresses. If it does not, you say why and stop.
    tools: [find, read]
    rooms: [news-desk, newsroom]
    steps: 12
    delegates: [Writer]
    wakes:
      - {board: stories, do: Check this story.}
  - name: Writer
    persona: You write a brief of three sentences from the facts you are given, and publish it.
    rooms: [press]

rooms:
  crossroads:
    title: Crossroads
    description: >-
      A signpost with too many arms. Each road leads to a room that does one thing, and
      says what to try there. Begin with the Research Lab to the north, or type `map`.
    exits:
      north: research-lab
      east: search-room
      west: web-desk
      down: capsule
      south: switchboard
      northeast: workshop
      up: stacks
      northwest: newsroom
      southwest: news-desk
    items:
      signpost:
        fixed: true
        description: >-
          Carved underneath: "`goto` any room by name, `search` this world for a word,
          and ask `help` about any verb."
    tests:
      - {type: look signpost, expect: Carved underneath}
      - {type: northeast, expect: Workshop}

  research-lab:
    title: Research Lab
    description: |
      Benches of instruments, each with a dial for the date. Set one, and nothing written later gets through. Try:
        find graph networks engine:arxiv before:2024-01-01
        read 1
        archive python.org asof:2008-12-04
        wiki Large language model asof:2023-04-01
        markets recession asof:2025-04-10
        odds nfl
        series CPIAUCSL asof:2024-01-17
        research will the Fed cut rates before:2024-09-01
        sources
        pin 1 worth a second look
        board
        watch add graph networks engine:arxiv every:1d
    exits: {south: crossroads, east: reading-room, west: patent-office}
    tests:
      - {type: sources, expect: [arxiv, wikipedia]}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}
      - use: markets
      - use: research
      - use: board
      - use: watch

  reading-room:
    title: Reading Room
    description: >-
      Green lamps, and a reader who goes through whole pages so that you need not. You
      get a digest with numbered sources. Try `idea add Kites that harvest tidal power`,
      then `ground tidal kites intent:survey idea:1` and `idea show 1`.
    exits: {west: research-lab}
    tools: [ground, ideas]

  patent-office:
    title: Patent Office
    description: >-
      The examiner takes nothing on trust, not even the Reading Room's notes, and
      searches afresh each time. Try `audit attention can replace recurrence`, or
      `idea list`. Any `idea add` here is audited too, as advice.
    exits: {east: research-lab}
    tools: [audit, {use: ideas, audit: true}]

  search-room:
    title: Search Room
    description: >-
      Index drawers and a single clock. This is the search kit under its own names, so
      here `search` looks outward and not at this world. Try
      `search solar sail before:2019-07-01`, `fetch example.com asof:2005-01-01`,
      `wiki Solar sail`, or `sources`.
    exits: {west: crossroads}
    tools: [search]

  web-desk:
    title: Web Desk
    description: |
      A wide desk wired to every search engine that the house has a key for, and a few that need none. Try:
        web_search how do tides work
        web_search papers on tidal power read:false
        web_read example.com python.org
        web_image_search lighthouse
        web_screenshot example.com
        web_deep_search who designed the Eddystone lighthouse of 1759
        sources
    exits: {east: crossroads}
    tools: [web_desk, deep_search, sources]

  capsule:
    title: New Year 2020
    description: >-
      Streamers on the floor, and a newspaper dated 1 January 2020. Every tool in this
      room stops at that midnight, whatever date you type, so a forecast made here is an
      honest one. Try `find pneumonia outbreak`, `wiki Coronavirus`, or `series UNRATE`.
    asof: 2020-01-01
    exits: {up: crossroads}
    tests:
      - {type: look, expect: nothing after 2020-01-01}
      - {type: "find news engine:duckduckgo", error: time_locked}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}
      - use: markets

  switchboard:
    title: Switchboard
    description: |
      Patch cords run from a brass panel to a small MCP server, which wakes when first rung. Three verbs here are one-line macros around its tools. A fourth, with no code at all, asks an HTTP API: this server's own. Try:
        spell Ada Lovelace
        convert 26.2 mi to:km
        days 1969-07-20 2000-01-01
        routes
        macro create hail say Calling $1; spell $1
      A builder can look behind the panel with `macro list` and `connect tools desk`.
    exits: {north: crossroads}
    rate_limit: 0.2
    commands:
      routes:
        help: Ask this server's own API what routes it has.
        request: {connector: house, path: /openapi.json}
        reply: "${result.info.title} serves: ${result.paths | keys(@) | join(', ', @)}"
    macros:
      spell:
        help: Spell text in the radio alphabet.
        args: {text: str}
        body: 'connect call desk spell {"text": "$*"}'
      convert:
        help: Convert a length or a mass, as in `convert 26.2 mi to:km`.
        args:
          amount: float
          unit: {help: "Such as m, km, mi, kg or lb."}
          to: {help: The unit wanted., positional: false}
        body: connect call desk convert amount:$1 unit:$2 to:${to}
      days:
        help: Count the days between two dates, each written YYYY-MM-DD.
        args: {start: str, end: str}
        body: connect call desk days_between start:$1 end:$2
    tests:
      - {type: spell Ada, expect: Alfa Delta Alfa}
      - {type: convert 1 mi to:km, expect: 1.60934 km}

  workshop:
    title: Workshop
    description: |
      Half-made verbs lie about on the benches. Each is a few lines of sandboxed Python, and none needs the network. Try:
        count
        roll 3 sides:20
        note Mind the glue pot
        notes
        say hello
      A builder can read them with `build export here`, and add one with `build code`.
    exits: {southwest: crossroads}
    on_say: |
      if "hello" in args.message.lower():
          await ctx.say(f"The brass parrot squawks, 'Hello, {ctx.entity.name}!'")
    commands:
      count:
        help: Add one to the tally on the wall.
        code: |
          n = await ctx.store.get("tally", 0) + 1
          await ctx.store.set("tally", n)
          f"The tally stands at {n}."
      roll:
        help: Roll some dice.
        args:
          dice: {type: int, default: 2, positional: true, help: How many.}
          sides: {type: int, default: 6, choices: [4, 6, 8, 12, 20]}
        code: |
          import random
          if not 1 <= args.dice <= 20:
              ctx.fail("The cup holds 1 to 20 dice.")
          rolls = [random.randint(1, args.sides) for _ in range(args.dice)]
          await ctx.say(f"{ctx.entity.name} rolls {args.dice}d{args.sides}: {rolls}, {sum(rolls)} in all.")
      note:
        help: Pin a note to the board, which holds the last ten.
        args: {text: str}
        code: |
          notes = await ctx.store.get("notes", [])
          await ctx.store.set("notes", notes[-9:] + [f"{ctx.entity.name}: {' '.join(args.text.split())[:200]}"])
          "Pinned."
      notes:
        help: Read the board.
        code: |
          "\n".join(await ctx.store.get("notes", [])) or "The board is bare."
    tests:
      - {type: count, expect: The tally stands at 1.}
      - {type: count, expect: The tally stands at 2.}
      - {type: "roll 3 sides:20", expect: Tester rolls 3d20}
      - {type: roll 99, error: script_failed, expect: 1 to 20 dice}
      - {type: note Mind the glue pot, expect: Pinned.}
      - {type: notes, expect: "Tester: Mind the glue pot"}
      - {type: say hello, expect: "Hello, Tester!"}

  stacks:
    title: The Stacks
    description: |
      No windows and no wires: what is shelved here is searched with no network and no key. The manual is on the first shelf. Try:
        find time lock engine:corpus:manual
        read 1
        find "stop words" engine:corpus:manual
        archive corpus://manual/corpora.md
        brief time lock
      Shelve your own with `toolrooms corpus build NAME FOLDER`, then name it: `engine:corpus:NAME`.
    exits: {down: crossroads}
    macros:
      brief:
        help: Search the manual, and read out the best page's title and the first three addresses.
        body: |
          let hits = find $* engine:corpus:manual
          let page = read 1
          say The best page is ${page.title}
          each hit in hits.results[:3]: say ${hit.url}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}

  newsroom:
    title: Newsroom
    description: |
      Bound volumes of the Quillhaven Gazette, January to September 2025. The island, its people and its news are all fiction, and nothing here needs the network. Ask the same question on two dates:
        find barrage referendum sort:date before:2025-04-01
        find barrage referendum sort:date before:2025-05-17
        read 1
        wiki Skerrow Barrage asof:2025-03-01
        wiki Skerrow Barrage asof:2025-06-01
      The paper once got a figure wrong, and corrected it two days later:
        archive gazette.example/barrage-cost asof:2025-01-22
        archive gazette.example/barrage-cost asof:2025-01-24
        changes gazette.example/barrage-cost
      See when the vote was first mentioned, and how often since:
        timeline referendum by:month
      Gather what was known, and keep what you find:
        research What do polls say of the barrage referendum? before:2025-05-10
        pin 1 worth a second look
        board
    exits: {southeast: crossroads}
    tests:
      - {type: "find barrage referendum sort:date before:2025-04-01", expect: No keeps its lead}
      - {type: "find barrage referendum sort:date before:2025-05-17", expect: Islanders approve}
      - {type: changes gazette.example/barrage-cost, expect: 2 versions}
      - {type: "timeline referendum by:month", expect: First}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}
        engines: ["corpus:gazette"]
      - use: research
      - use: board
      - use: watch

  news-desk:
    title: News Desk
    description: |
      A spike of unchecked stories. Whatever lands on this board wakes Checker, who looks for a second source and hands it to Writer, who asks an admin before publishing. They need a model. Try:
        watch add tidal power engine:hn every:6h
        note Islanders approved the Skerrow Barrage, says the Gazette
        agent log Checker
        approvals
        spend
    exits: {northeast: crossroads, down: press}
    tools:
      - {use: search, verbs: {search: find, fetch: archive}}
      - {use: board, name: stories}
      - watch

  press:
    title: Press Room
    description: >-
      One press, which no agent may run until an admin agrees. Try `say Writer, publish a brief on
      how tides work`, and then `approvals`.
    exits: {up: news-desk}
    connectors: [desk]
    commands:
      publish:
        help: Publish a brief. It cannot be taken back.
        approve: admin
        args: {title: str, text: str}
        code: await ctx.call("desk", "publish", title=args.title, text=args.text)
