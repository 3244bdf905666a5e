// What the views share: the page's state, and requests to the server.
"use strict";

const token = new URLSearchParams(location.search).get("token");
const state = {view: "overview", reveal: false, cleaned: false, choices: [], choice: null, key: null, trial: null};
const $ = id => document.getElementById(id);
const rem = () => parseFloat(getComputedStyle(document.documentElement).fontSize);
const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const rounded = value => Number(value.toPrecision(3)).toString().replace("-", "−");

function element(tag, text = "", properties = {}) {
  return Object.assign(document.createElement(tag), {textContent: text}, properties);
}

function setButton(id, text, key) {
  $(id).replaceChildren(`${text} `, element("kbd", key));
}

// Returns the answer's JSON, or a picture's Blob.
async function ask(question, request = {}) {
  const response = await fetch(`/${question}?token=${token}`, {method: "POST", body: JSON.stringify(request)});
  if (!response.ok) throw new Error(await response.text());
  return response.headers.get("Content-Type") === "image/jpeg" ? response.blob() : response.json();
}

function showProblem(text) {
  $("problem").textContent = text.charAt(0).toUpperCase() + text.slice(1);
  $("problem").hidden = !text;
}

// While the task runs, further calls make it run once more afterwards. So slow answers never pile up.
function latestOnly(task) {
  let running = null, isDue = false;
  return () => {
    isDue = true;
    running ??= (async () => {
      try {
        while (isDue) {
          isDue = false;
          await task();
        }
      } finally {
        running = null;
      }
    })();
    return running;
  };
}
