"""The screens. Each kind of step has a module of its name, whose function `build` returns its screen."""
