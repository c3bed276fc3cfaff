# yaml-language-server: $schema=world.schema.json
#
#   toolrooms check world.yaml          finds mistakes, and types each room's tests
#   toolrooms serve --world world.yaml  opens the world; the first to sign up is its admin
#
# Edit this file and type `build reload`, or build from inside and type `build save`.
format: 1
name: My World
start: archive

connectors:
  # ${NAME} is read from the environment or .env: see .env.example. An API's key would go in
  #   headers: {Authorization: "Bearer ${WEATHER_KEY}"}
  weather:
    http: ${WEATHER_URL:-https://api.open-meteo.com}

rooms:
  archive:
    title: The Archive
    description: "Back issues of the Quillhaven Gazette. Try: find lighthouse, or: story lighthouse"
    exits:
      up: tower
    tools:
      # gazette is an invented newspaper that comes with Toolrooms. To search your own documents,
      # run `toolrooms corpus build notes FOLDER`, and write corpus:notes here.
      - use: search
        verbs: {search: find}
        engines: ["corpus:gazette"]
    macros:
      story:
        help: Find a subject, and read the best match.
        body: find $*; read 1
    tests:
      - {type: find lighthouse, expect: lighthouse}
      - {type: story lighthouse, expect: lighthouse}

  tower:
    title: The Weather Tower
    description: "A wind vane creaks overhead. Try: weather 51.5 -0.1"
    exits:
      down: archive
    commands:
      weather:
        help: The temperature now, at a latitude and longitude.
        args: {latitude: float, longitude: float}
        request:
          connector: weather
          path: /v1/forecast
          query:
            latitude: ${latitude}
            longitude: ${longitude}
            current: temperature_2m
        reply: It is ${result.current.temperature_2m} degrees Celsius.
    tests:
      # With `replies`, a test needs no network.
      - type: weather 51.5 -0.1
        replies: [{url: /v1/forecast, json: {current: {temperature_2m: 11.5}}}]
        expect: It is 11.5 degrees Celsius.
