site_name: affectrig
strict: true
use_directory_urls: false
theme:
  name: material
  font: false  # the site loads nothing from the network
  features: [navigation.sections, content.code.copy]
hooks: [scripts/manual/site.py]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [core, analysis]
          options: {docstring_style: numpy, show_source: false, show_root_heading: true, merge_init_into_class: true}
markdown_extensions: [tables, pymdownx.superfences]
validation: {omitted_files: warn, anchors: warn, unrecognized_links: warn}
nav:
  - index.md
  - Tutorials: [install.md, tutorial.md, startle.md]
  - How-to guides:
      - Designing a study: [study.md, designs.md, tasks.md, stimulators.md, closed-loop.md, languages.md, simulation.md]
      - Running it: [rig.md, wiring.md, on-the-day.md, running.md, console.md, participants.md, privacy.md]
      - Analysing it: [importing.md, imported-sessions.md, scoring.md, measures.md, statistics.md, review.md, bids.md, python.md]
  - Reference:
      - glossary.md
      - Settings and calls: [settings.md, study-keys.md, rig-keys.md, commands.md, api.md, stimuli.md, data-format.md]
      - Signals: [emg.md, eeg.md, erp.md, fnirs.md, psychophysiology.md, pupil.md, face.md, body.md, voice.md, ratings.md]
      - Methods: [methods.md, decoding.md, evaluation.md, timing.md, speed.md]
      - Changing affectrig: [architecture.md, development.md]
