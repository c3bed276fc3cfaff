name: Showcase
start: crossroads
everywhere: [data]

rooms:
  crossroads:
    title: Crossroads
    description: >-
      A signpost with too many arms. Each road leads to a room that does one thing, and
      says what to try there. Begin with the Research Lab to the north, or type `map`.
    exits:
      north: research-lab
      east: search-room
      down: capsule
      northeast: workshop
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
        sources
    exits: {south: crossroads}
    tests:
      - {type: sources, expect: [arxiv, wikipedia]}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}
      - use: markets

  search-room:
    title: Search Room
    description: >-
      Index drawers and a single clock. This is the search kit under its own names, so
      here `search` looks outward and not at this world. Try
      `search solar sail before:2019-07-01`, `fetch example.com asof:2005-01-01`,
      `wiki Solar sail`, or `sources`.
    exits: {west: crossroads}
    tools: [search]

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
