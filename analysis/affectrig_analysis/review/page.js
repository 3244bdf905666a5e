// Switches between the views, and connects the keys and the mouse.
"use strict";

function showView(view) {
  state.view = view;
  for (const part of document.querySelectorAll("[data-in]")) part.hidden = !part.dataset.in.split(" ").includes(view);
  setButton("switch", view === "everyone" ? "This trial" : "Everyone on this stimulus", "S");
  setButton("reveal", state.reveal ? "Conditions are shown" : "Blind", "B");
  setButton("cleaned", state.cleaned ? "Cleaned" : "Raw", "R");
  $("reveal").classList.toggle("revealed", state.reveal);
  setPlaying(false);
  selectCell(grid.row, grid.column, document.body.dataset.drawn);
}

function openTrial(view = "trial") {
  if (!grid.rows.length) return;
  if (!deciding.problem) showProblem("");
  $("said").textContent = "";
  showView(view);
  $("replay").classList.add("loading");
  return loadTrial();
}

function listMeasures() {
  const offered = state.choices.filter(choice => state.reveal || !choice.reveals);
  if (!offered.includes(state.choice)) chooseMeasure(offered.find(choice => choice.block === state.choice?.block) ?? offered[0]);
  $("measure").replaceChildren(...offered.map(choice => element("option", `${choice.block}: ${choice.measure || "all trials"}`, {
    value: state.choices.indexOf(choice),
    selected: choice === state.choice,
  })));
}

async function chooseMeasure(choice) {
  const isSameBlock = choice.block === state.choice?.block;
  state.choice = choice;
  replay.chosen = null;
  if (!isSameBlock) {
    grid.rows = [];
    showView("overview");
  }
  await loadGrid();
  if (state.view !== "overview") await loadTrial();
}

function setReveal(reveal, view = state.view) {
  state.reveal = reveal;
  listMeasures();
  if (view === "overview") showView(view);
  else openTrial(reveal ? view : "trial");
}

function stepTrial(step) {
  stepSelection(step);
  return openTrial(state.view);
}

const NEED_A_TRIAL = [" ", "ArrowLeft", "ArrowRight", "+", "=", "-", "t", "w"];

function press(key) {
  if (state.view === "overview" || !isLoading() || !NEED_A_TRIAL.includes(key)) KEYS[state.view][key]();
}

const EVERYWHERE = {b: () => setReveal(!state.reveal), u: () => change("undo")};
const PLAYING = {
  ...EVERYWHERE,
  Escape: () => showView("overview"),
  " ": () => setPlaying(!replay.isPlaying),
  ArrowLeft: () => stepFrame(-1),
  ArrowRight: () => stepFrame(1),
  ArrowUp: () => stepTrial(-1),
  ArrowDown: () => stepTrial(1),
  "+": () => zoom(0.5),
  "=": () => zoom(0.5),
  "-": () => zoom(2),
  t: () => setView(state.trial.view[0], state.trial.view[1] - state.trial.view[0]),
};
const KEYS = {
  overview: {
    ...EVERYWHERE,
    Enter: () => openTrial(),
    ArrowLeft: () => selectCell(grid.row, grid.column - 1, true),
    ArrowRight: () => selectCell(grid.row, grid.column + 1, true),
    ArrowUp: () => selectCell(grid.row - 1, grid.column, true),
    ArrowDown: () => selectCell(grid.row + 1, grid.column, true),
  },
  trial: {
    ...PLAYING,
    w: () => setView(-Infinity, Infinity),
    r: () => {
      state.cleaned = !state.cleaned;
      setButton("cleaned", state.cleaned ? "Cleaned" : "Raw", "R");
      loadPlots();
    },
    s: () => (state.reveal ? openTrial("everyone") : ($("said").textContent = "That view shows the stimulus. Press B first.")),
    x: () => askForReason("exclude"),
    k: () => askForReason("keep"),
    c: () => askForReason("channel"),
  },
  everyone: {...PLAYING, s: () => openTrial("trial")},
};

document.addEventListener("keydown", event => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (!KEYS[state.view][key] || $("dialog").open || event.ctrlKey || event.metaKey || event.altKey || event.target === $("measure")) return;
  event.preventDefault();
  press(key);
});
for (const button of document.querySelectorAll("[data-key]")) {
  button.onclick = () => {
    button.blur();
    press(button.dataset.key);
  };
}
$("measure").onchange = () => {
  $("measure").blur();
  chooseMeasure(state.choices[$("measure").value]);
};
$("form").onsubmit = saveDecision;
$("rows").onscroll = drawGrid;
$("grid").onmousemove = event => {
  const cell = cellAt(event);
  if (cell) describeCell(grid.rows[cell[0]], grid.rows[cell[0]].cells[cell[1]]);
};
$("grid").onclick = event => {
  const cell = cellAt(event);
  if (!cell) return;
  selectCell(...cell);
  openTrial();
};
$("plots").onpointerdown = $("plots").onpointermove = event => {
  if (event.buttons === 1 && event.target !== $("plots") && timeline.charts.length) moveTo(timeAt(event));
};
$("plots").addEventListener("wheel", event => {
  const length = timeline.end - timeline.start, sideways = event.shiftKey ? event.deltaY || event.deltaX : event.deltaX;
  if (event.ctrlKey) zoom(event.deltaY > 0 ? 1.3 : 1 / 1.3, timeAt(event));
  else if (event.shiftKey || Math.abs(event.deltaX) > Math.abs(event.deltaY)) setView(timeline.start + (sideways / plotArea().width) * length, length);
  else return;
  event.preventDefault();
}, {passive: false});
addEventListener("resize", () => (state.view === "overview" ? drawGrid() : loadPlots()));
addEventListener("unhandledrejection", event => showProblem(event.reason.message));

ask("study").then(study => {
  $("title").textContent = `${study.name || "Review"}${study.simulated ? " (simulated data)" : ""}`;
  state.choices = study.choices;
  listMeasures();
  watchStatus();
});
