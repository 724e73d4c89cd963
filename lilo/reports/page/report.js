// Only one page of episodes is in the document at a time, so that a large run stays quick.
const PAGE = 25;
const byId = (id) => document.getElementById(id);
const { episodes, words, instructions } = JSON.parse(byId("data").textContent);
let matches = episodes;
let first = 0;

function element(tag, className, ...children) {
  const node = Object.assign(document.createElement(tag), { className });
  node.append(...children);
  return node;
}

function episodeView([name, task, outcome, progress, steps, note, attempts]) {
  const timeline = element("div", "timeline");
  const list = element("ul", "");
  for (const [position, skill, start, contact, end, passed, cause, backtracked] of attempts) {
    const state = passed ? "passed" : words[cause] ? "failed" : "unfinished";
    const verdict = (words[cause] ?? state) + (backtracked ? ", back to its pick" : "");
    const bar = element("div", state);
    const reach = (100 * ((contact ?? end) - start)) / (end - start || Infinity);
    bar.title = `${position + 1}. ${words[skill]}, steps ${start} to ${end}: ${verdict}`;
    bar.dataset.mark = backtracked ? "↩" : "";
    bar.style.left = `${(100 * start) / steps}%`;
    bar.style.width = `calc(${(100 * (end - start)) / steps}% - 2px)`;
    bar.style.background = `linear-gradient(90deg, color-mix(in srgb, currentColor 40%, transparent) ${reach}%, currentColor 0)`;
    timeline.append(bar);
    list.append(element("li", state === "failed" ? state : "", bar.title));
  }
  const facts = [progress === null ? "" : `progress ${Math.round(100 * progress)}%, ${steps} steps`, note];
  const remark = element("span", "quiet", " ", facts.filter(Boolean).join("; "));
  const summary = element("summary", "", name, " ", element("b", outcome, outcome), remark);
  if (attempts.length) summary.append(timeline);
  return element("details", "episode", summary, element("p", "", instructions[task]), list);
}

function show(start) {
  first = start;
  const page = matches.slice(first, first + PAGE);
  byId("episodes").replaceChildren(...page.map(episodeView));
  byId("count").textContent = page.length ? `${first + 1} to ${first + page.length} of ${matches.length}` : "No episode matches.";
  byId("previous").disabled = first === 0;
  byId("next").disabled = first + PAGE >= matches.length;
}

function filter() {
  const wanted = byId("search").value.trim().toLowerCase();
  const has = (text) => text?.toLowerCase().includes(wanted);
  matches = episodes.filter(
    ([name, , outcome, , , note, attempts]) =>
      ["", outcome].includes(byId("outcome").value) &&
      (has(name) || has(note) || attempts.some(([, , , , , , cause]) => has(words[cause]))),
  );
  show(0);
}

byId("search").oninput = byId("outcome").onchange = filter;
byId("previous").onclick = () => show(first - PAGE);
byId("next").onclick = () => show(first + PAGE);
filter();
