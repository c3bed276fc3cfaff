name: Workbench
start: workbench
everywhere: [web, data]

rooms:
  workbench:
    title: Workbench
    description: >-
      A long table under a skylight, scarred by other people's questions. Every room
      here is a tool, and whoever stands in one can use its verbs. The Library is
      north, and the Newsroom, which needs no network, is west. Try `north`, `west`,
      `map`, `help`, or `look notebook`.
    exits: {north: library, east: commons, west: newsroom}
    items:
      notebook:
        fixed: true
        description: >-
          On the first page: "Every command leaves a trace. Type `trace last` after a
          slow one to see where the time went."
    tests:
      - {type: north, expect: Workbench Library}

  library:
    title: Workbench Library
    description: |
      Shelves run back in time as well as up the walls. Any question here can carry a date, and then nothing written later reaches you. Try:
        find time lock engine:corpus:manual
        find tidal power
        find senate polls before:2024-11-01
        read 1
        archive nasa.gov asof:2010-06-01
        wiki Pluto asof:2006-01-01
        markets fed rate cut asof:2024-09-01
        odds nba
        series UNRATE asof:2020-05-01
        sources
        pin 1 worth a second look
        board
        watch add tidal power every:6h
        say Librarian, what is tidal power?
    exits: {south: workbench, down: capsule}
    tests:
      - {type: sources, expect: [arxiv, wikipedia]}
      - {type: archive nasa.gov, error: usage, expect: Say as of when}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}
      - use: markets
      - use: board
      - use: watch
    agents:
      - name: Librarian
        persona: You keep the Library. You are brief and exact, and you check before you answer.

  commons:
    title: Commons
    description: >-
      Mismatched armchairs round a stove, where people and agents compare notes. Try
      `who`, `say hello`, `emote pulls up a chair`, `describe` yourself, or `get lamp`.
      A `tell` reaches anyone, and waits for those who are away.
    exits: {west: workbench}
    tests:
      - {type: get lamp, expect: brass lamp}
    items:
      lamp:
        name: brass lamp
        description: Good for the lower shelves. It stays with you until you `drop` or `give` it.

  capsule:
    title: Election Eve
    description: >-
      The calendar says Monday, 4 November 2024, and nobody here knows what Tuesday
      brings. No tool in this room can see past that morning, whatever date you type.
      Try `markets presidential election`, `find swing state polls`, or
      `wiki Kamala Harris`.
    asof: 2024-11-04
    exits: {up: library}
    tests:
      - {type: look, expect: nothing after 2024-11-04}
      - {type: "find polls engine:duckduckgo", error: time_locked}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}
      - use: markets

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
    exits: {east: workbench}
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
