name: Showcase
start: crossroads
everywhere: [web, data]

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
    items:
      signpost:
        fixed: true
        description: >-
          Carved underneath: "`goto` any room by name, `search` this world for a word,
          and ask `help` about any verb."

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

  web-desk:
    title: Web Desk
    description: |
      A wide desk wired to every search engine that the house has a key for, and a few that need none. Try:
        web_search how do tides work
        web_search papers on tidal power read:false
        web_read example.com python.org
        web_image_search lighthouse
        web_screenshot example.com
        sources
    exits: {east: crossroads}
    tools: [web_desk, sources]

  capsule:
    title: New Year 2020
    description: >-
      Streamers on the floor, and a newspaper dated 1 January 2020. Every tool in this
      room stops at that midnight, whatever date you type, so a forecast made here is an
      honest one. Try `find pneumonia outbreak`, `wiki Coronavirus`, or `series UNRATE`.
    asof: 2020-01-01
    exits: {up: crossroads}
    tools:
      - use: search
        verbs: {search: find, fetch: archive}
      - use: markets
