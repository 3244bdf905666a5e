// Rejecting and keeping trials, and whether exclusions.csv holds every decision.
"use strict";

const QUESTIONS = {exclude: "Reject this trial", keep: "Keep this trial, whatever the rules on artifacts say", channel: "Reject a channel"};
const deciding = {kind: "", key: null, version: null, problem: "", reasons: new Set(["movement", "electrode artifact", "eyes closed", "looked away"])};

function askForReason(kind) {
  setPlaying(false);
  const channels = state.trial.channels.filter(channel => channel.is_signal);
  if (kind === "channel" && !channels.length) return;
  Object.assign(deciding, {kind, key: state.key});
  $("question").textContent = `${QUESTIONS[kind]} (${rowName(state.key)}, trial ${state.key.trial})`;
  $("which").hidden = $("scope").hidden = kind !== "channel";
  $("whole").checked = false;
  $("channel").replaceChildren(...channels.map(({id, name}) => element("option", name, {value: id})));
  $("channel").value = (channels.find(({id}) => replay.chosen.has(id)) ?? channels[0])?.id;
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
  return change("decide", {...key, ...channel, reason, decision: kind, revealed: replay.revealed.has(JSON.stringify(key))});
}

async function change(question, request) {
  const status = await ask(question, request);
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
