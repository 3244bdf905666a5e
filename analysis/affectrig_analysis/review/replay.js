// One trial, or everyone's responses to its stimulus: the pictures, the plots and the side panel.
"use strict";

const SHORTEST_VIEW_SECONDS = 0.005, DEFAULT_CHANNELS = 5;
const replay = {chosen: null, wanted: 0, still: null, isPlaying: false, revealed: new Set()};

const isLoading = () => $("replay").classList.contains("loading");

// The range of a rating scale is listed as its unit, and cannot follow a number.
const unitOf = name => state.choices.find(each => each.measure === name && !each.reveals)?.unit ?? "";

function defaultSignals() {
  const {measures, channels} = state.trial, name = state.choice.measure, measure = measures.find(each => each.name === name);
  const words = (measure?.channels ?? [name]).map(word => word.toLowerCase());
  const signals = channels.filter(channel => channel.is_signal);
  const own = signals.filter(({name, kind}) => words.some(word => word === kind || `${word}_`.startsWith(`${name.toLowerCase()}_`)));
  const ofEachKind = signals.filter((channel, n) => channel.kind.startsWith("emg") || signals.findIndex(other => other.kind === channel.kind) === n);
  const ids = [...new Set([...own, ...ofEachKind])].slice(0, DEFAULT_CHANNELS).map(channel => channel.id);
  return new Set([...(measure ? [name] : []), ...ids]);
}

function listSignals() {
  const box = (id, name) => {
    const label = element("label", name), input = element("input", "", {type: "checkbox", checked: replay.chosen.has(id)});
    input.onchange = () => {
      replay.chosen[input.checked ? "add" : "delete"](id);
      loadPlots();
    };
    label.prepend(input);
    return label;
  };
  const groups = new Map(state.trial.measures.length ? [["measures", state.trial.measures.map(({name}) => box(name, name))]] : []);
  for (const {id, name, kind} of state.trial.channels) groups.set(kind, [...(groups.get(kind) ?? []), box(id, name)]);
  $("channels").replaceChildren(...[...groups].flatMap(([kind, boxes]) => [element("p", kind), ...boxes]));
}

function fillPanel() {
  const {key, trial} = state, isOne = state.view === "trial", about = Object.entries(trial.about ?? {}).filter(([, value]) => value);
  $("where").textContent = isOne ? `${rowName(key)}: ${key.block}, trial ${key.trial}` : `Everyone: ${key.block}`;
  $("about").textContent = about.slice(0, isOne ? undefined : 2).map(([name, value]) => `${name}: ${value}`).join(" · ");
  $("left-out").replaceChildren(...trial.left_out.map(text => element("li", text)));
  $("values").replaceChildren(...Object.entries(trial.values).flatMap(([name, value]) => [element("dt", name), element("dd", `${rounded(value)} ${unitOf(name)}`.trim())]));
  $("decisions").replaceChildren(...trial.decisions.map(({text, id, is_removable}) => {
    const item = element("li", text);
    if (is_removable) item.append(element("button", "Remove", {onclick: () => change("remove", {...key, id})}));
    return item;
  }));
  $("stimulus-note").textContent = trial.about ? trial.stimulus : "The stimulus and its condition are hidden. B shows them.";
  $("face-note").textContent = trial.face;
  $("pictures").classList.toggle("empty", trial.stimulus !== "" && (trial.face !== "" || !isOne));
  listSignals();
}

const loadPlots = latestOnly(async () => {
  const {key, trial, view} = state;
  if (!trial || view === "overview") return;
  let plots;
  if (view === "everyone") {
    plots = (trial.everyone ??= await ask("everyone", key)).map(plot => ({...plot, times: plot.times.map(time => time + trial.zero)}));
    if (!plots.length) plots = [{title: "This stimulus has no continuous rating, and no measure with time bins.", times: [], lines: []}];
  } else {
    const names = [...trial.measures.map(each => each.name), ...trial.channels.map(each => each.id)].filter(name => replay.chosen.has(name));
    const window = {start: timeline.start, end: timeline.end, points: $("plots").clientWidth};
    const found = await ask("signals", {...key, ...window, plots: names, cleaned: state.cleaned}).catch(error => {
      drawPlots([]);  // those on screen may be another trial's
      throw error;
    });
    const measureOf = name => trial.measures.find(each => each.name === name);
    const windowsOf = name => measureOf(name) ?? {...trial.usual, window: trial.channels.find(each => each.id === name).window};
    plots = [...names.map(name => ({...windowsOf(name), isMeasure: Boolean(measureOf(name)), ...found[name]})), ...trial.ratings];
  }
  if (trial !== state.trial || view !== state.view) return;
  drawPlots(plots);
  document.body.dataset.drawn = `${key.participant}/${key.trial}/${view}`;
});

async function pictureOf(what, time) {
  const blob = await ask(what, {...state.key, time});
  return blob.size ? createImageBitmap(blob) : null;
}

async function stimulusAt(time) {
  const {zero, stimulus_seconds: seconds, stimulus, clip_frame_seconds: isClip} = state.trial;
  if (stimulus !== "" || time < zero - 1e-6 || time >= zero + seconds) return null;
  return isClip ? pictureOf("stimulus", time) : (replay.still ??= pictureOf("stimulus", time));
}

function paint(canvas, picture) {
  Object.assign(canvas, {width: picture?.width ?? 1, height: picture?.height ?? 1});
  if (picture) canvas.getContext("2d").drawImage(picture, 0, 0);
}

// The cursor moves only together with its pictures, so the two agree however slowly the frames come.
const showFrames = latestOnly(async () => {
  const time = replay.wanted, trial = state.trial, hasFace = !trial.face && state.view === "trial";
  const [stimulus, face] = await Promise.all([stimulusAt(time), hasFace ? pictureOf("face", time) : null]);
  if (trial !== state.trial) return;
  paint($("stimulus"), stimulus);
  paint($("face"), face);
  timeline.time = time;
  placeCursor();
});

function moveTo(time) {
  replay.wanted = clamp(time, ...state.trial.whole);
  const length = timeline.end - timeline.start;
  if (replay.wanted < timeline.start || replay.wanted > timeline.end) setView(replay.wanted - 0.1 * length, length);
  return showFrames();
}

function setView(start, length) {
  const [first, last] = state.trial.whole;
  length = clamp(length, SHORTEST_VIEW_SECONDS, last - first + 1);
  timeline.start = clamp(start, first - 0.5, last + 0.5 - length);
  timeline.end = timeline.start + length;
  return loadPlots();
}

function zoom(factor, around = clamp(replay.wanted, timeline.start, timeline.end)) {
  setView(around - (around - timeline.start) * factor, (timeline.end - timeline.start) * factor);
}

function stepFrame(direction) {
  setPlaying(false);
  moveTo(replay.wanted + direction * Math.min(state.trial.clip_frame_seconds ?? Infinity, state.trial.frame_seconds ?? Infinity, 0.04));
}

async function setPlaying(isPlaying) {
  const turn = (replay.isPlaying = isPlaying && {});
  setButton("play", isPlaying ? "Pause" : "Play", "Space");
  if (!isPlaying) return;
  const [first, last] = state.trial.view, isAtEnd = Math.abs(replay.wanted - last) < 1e-3;
  if (isAtEnd) replay.wanted = first;
  const end = replay.wanted < last ? last : state.trial.whole[1];
  for (let before = performance.now(); replay.isPlaying === turn; ) {
    const now = await new Promise(requestAnimationFrame), time = Math.min(replay.wanted + Math.max(now - before, 0) / 1000, end);
    if (replay.isPlaying !== turn) return;
    before = now;
    await moveTo(time);
    if (time === end || replay.wanted === state.trial.whole[1]) setPlaying(false);
  }
}

// Loads the selected trial. If that is the one on screen, the view and the cursor stay.
const loadTrial = latestOnly(async () => {
  const key = selectedKey(), id = JSON.stringify(key), isSame = id === JSON.stringify(state.key), reveal = state.reveal;
  const isWanted = () => grid.rows.length && id === JSON.stringify(selectedKey()) && reveal === state.reveal;
  if (!isSame) setPlaying(false);
  document.body.style.cursor = "progress";
  try {
    const trial = await ask("trial", {...key, reveal});
    if (!isWanted()) return state.view !== "overview" && void loadTrial();
    trial.view = trial.measures.find(each => each.name === state.choice.measure)?.view ?? trial.view;
    Object.assign(state, {trial, key});
  } catch (error) {
    showView("overview");  // so that no decision goes to the trial before
    throw error;
  } finally {
    document.body.style.cursor = "";
  }
  if (reveal) replay.revealed.add(id);
  replay.still = null;
  const available = [...state.trial.measures.map(each => each.name), ...state.trial.channels.map(each => each.id)];
  if (!available.some(name => replay.chosen?.has(name))) replay.chosen = defaultSignals();
  fillPanel();
  if (!isSame) {
    [timeline.start, timeline.end] = state.trial.view;
    timeline.time = replay.wanted = state.trial.zero;
  }
  if (isLoading()) for (const canvas of [$("stimulus"), $("face")]) paint(canvas, null);
  const parts = [loadPlots(), showFrames()];
  await Promise.allSettled(parts);
  if (isLoading() && isWanted()) {
    $("replay").classList.remove("loading");
    offerChannels();
  }
  await Promise.all(parts);
});
