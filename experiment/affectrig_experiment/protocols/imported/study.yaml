# Sessions that were recorded with other programs. Add them with `affectrig import`.
format: 1
name: Imported study
imported: true
scoring:
  baseline: 5                      # seconds before each onset
