// Rejecting and keeping trials, and whether exclusions.csv holds every decision.
"use strict";

const QUESTIONS = {exclude: "Reject this trial", keep: "Keep this trial, whatever the rules on artifacts say", channel: "Reject a channel"};
const deciding = {kind: "", key: null, version: null, problem: "", reasons: new Set(["movement", "electrode artifact", "eyes closed", "looked away"])};

function offerChannels() {
  const channels = isLoading() ? [] : state.trial.channels.filter(channel => channel.is_signal);
  $("channel").replaceChildren(...channels.map(({id, name}) => element("option", name, {value: id})));
  $("channel").value = (channels.find(({id}) => replay.chosen.has(id)) ?? channels[0])?.id;
}

// A decision is about the trial that was last asked for, however long that takes to load.
function askForReason(kind) {
  setPlaying(false);
  offerChannels();
  if (kind === "channel" && !isLoading() && !$("channel").length) return;
  const key = isLoading() ? selectedKey() : state.key;
  Object.assign(deciding, {kind, key});
  $("question").textContent = `${QUESTIONS[kind]} (${rowName(key)}, trial ${key.trial})`;
  $("channel").required = kind === "channel";
  $("which").hidden = $("scope").hidden = kind !== "channel";
  $("whole").checked = false;
  $("reasons").replaceChildren(...[...deciding.reasons].map(value => element("option", "", {value})));
  $("dialog").showModal();
  if (kind === "channel") $("channel").focus();
  else $("reason").select();
}

function saveDecision(event) {
  event.preventDefault();
  $("dialog").close();
  document.activeElement.blur();
  const {kind, key} = deciding, reason = $("reason").value;
  const channel = kind === "channel" ? {channel: $("channel").value, whole_session: $("whole").checked} : {};
  deciding.reasons.add(reason);
  const revealed = state.reveal || replay.revealed.has(JSON.stringify(key));
  return change("decide", {...key, ...channel, reason, decision: kind, revealed});
}

// Changes are sent one at a time, or an undo could overtake its decision and take back the one before.
let lastChange = null;

async function change(question, request) {
  const status = await (lastChange = Promise.allSettled([lastChange]).then(() => ask(question, request)));
  if ("undone" in status) $("said").textContent = $("pointed").textContent = status.undone ? `Undone: ${status.undone}.` : "There is nothing to undo.";
  await takeStatus(status);
}

function takeStatus({problem, unsaved, version}) {
  const waiting = unsaved ? ` Decisions not saved yet: ${unsaved}. They will be as soon as it can be written, so leave affectrig running.` : "";
  reportSaving(problem && `${problem}${waiting}`);
  if (version === deciding.version) return;
  const isFirst = deciding.version === null;
  deciding.version = version;
  return isFirst || Promise.all([loadGrid(), state.view !== "overview" && loadTrial()]);
}

function reportSaving(problem) {
  if (problem || deciding.problem) showProblem(problem);
  deciding.problem = problem;
}

async function watchStatus() {
  try {
    await takeStatus(await ask("status"));
  } catch (error) {
    reportSaving(error instanceof TypeError ? "No answer from affectrig. Start the review again, and open its new address." : error.message);
  }
  setTimeout(watchStatus, 1000);
}
