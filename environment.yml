# For Windows, with no administrator's rights: conda-forge's Python brings the Visual C++ runtime. See docs/install.md.
name: affectrig
channels: [conda-forge]
dependencies:
  - python=3.11
  - pip
  - pip:
      - -c constraints.txt
      - .
