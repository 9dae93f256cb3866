// The panel that shows one task.

const dialog = byId("task");

function stageRow(stage, { attempts, pauses, seconds: whole }) {
  const own = attempts.filter((attempt) => attempt.stage === stage.id);
  const share = (seconds = 0) => `${(100 * seconds) / (whole || 1)}%`;
  const sum = (of) => own.reduce((total, attempt) => total + (of(attempt) ?? 0), 0);
  const bars = own.map(({ state = "running", start, seconds = 0, backend, cause }) => {
    const title = [state === "pending" ? "cut off" : stateName(state), duration(seconds), backend, cause].filter(Boolean).join(" · ");
    return element("i", { class: state, title, style: `--start: ${share(start)}; width: ${share(seconds)}` });
  });
  const breaks = pauses.map(({ at }) => element("b", { style: `left: ${share(at)}` }));
  const said = (backend, cause) => [stage.agent, backend, cause].filter(Boolean).join(" · ");
  const numbered = (note, at) => (note && own.length > 1 ? `${at + 1}. ${note}` : note);
  const notes = own.map(({ backend, cause }) => said(backend, cause)).map(numbered);
  const verdicts = new Set([own.length > 0 && stage.summary, stage.warning]);
  verdicts.delete(own.length ? own.at(-1).cause : stage.summary);
  const tone = stage.warning ? "warning" : stage.state;
  const unpriced = own.some((attempt) => attempt.usage?.unpriced_calls);
  const cost = dollars(sum((attempt) => attempt.usage?.cost_usd), unpriced);
  return element(
    "li",
    {},
    badge(tone, stage.warning && stage.state === "success" ? "warning" : stateName(stage.state)),
    element("span", { class: "name" }, stage.id),
    own.length ? element("span", { class: "track" }, breaks, bars) : quiet(stage.summary),
    element("span", { class: "amount" }, own.length > 0 && duration(sum((attempt) => attempt.seconds))),
    element("span", { class: "amount" }, own.length > 0 && cost),
    [...notes, ...verdicts].filter(Boolean).map((note) => element("p", { class: "quiet" }, note)),
    stage.log && element("pre", {}, stage.log),
  );
}

function findingRow(finding) {
  const { severity, status, dismissal, message, rule, stage, id } = finding;
  const place = finding.file && element("code", {}, placeOf(finding));
  const source = quiet([...new Set([stage, rule, rule === "review" && id])].filter(Boolean).join(" · "));
  const why = dismissal && element("div", { class: "quiet" }, `Dismissed by ${dismissal.by}: ${dismissal.reason}`);
  const mark = status === "open" ? badge(severity) : badge(status === "fixed" ? "success" : status, status);
  return element("li", {}, mark, element("div", {}, element("p", {}, message), place, " ", source, why));
}

function relatedTask(id) {
  const row = rowsById.get(id);
  if (!row) return element("div", {}, id, " ", quiet("is not on this page"));
  return element("div", {}, taskLink(id, id), " ", badge(row.state), " ", hasSeveralRepositories && quiet(row.repository));
}

function commitOf(row, { base, head, commits }) {
  if (row.subtasks) return null; // Each of those has its own.
  const hash = (commit) => element("code", { title: commit }, commit.slice(0, 10));
  if (row.kind === "request") return ["starts from ", hash(base)];
  if (!head) return ["staged changes on ", hash(base)];
  return commits > 1 ? [hash(head), `, the last of ${counted(commits, "commit")} since `, hash(base)] : hash(head);
}

function facts(row, details) {
  const command = (verb) => {
    const text = element("code", {}, `orch-ci ${verb} ${shortId(row.id)}`);
    return element("span", { class: "command" }, text, element("button", { type: "button" }, "Copy"));
  };
  const more = details.more_paths ? ` and ${number(details.more_paths)} more` : "";
  const parents = rows.filter((each) => each.subtasks?.includes(row.id)).map((each) => relatedTask(each.id));
  const pairs = {
    Outcome: row.state === "deferred" ? "No stage is running. It goes on when it is resumed." : details.verdict,
    Commit: commitOf(row, details),
    Route: [`${row.type} → ${row.pipeline}\n`, quiet(details.reason)],
    Paths: details.paths.join(", ") + more,
    Branch: details.branch && element("code", {}, details.branch),
    Subtasks: row.subtasks?.map(relatedTask),
    "Part of": parents.length > 0 && parents,
    "Retry of": details.original && relatedTask(details.original),
    "Tried again": details.tried_again_as && relatedTask(details.tried_again_as),
    Warnings: details.warnings.join("\n"),
    Approve: row.state === "waiting" && command("approve"),
    Resume: ["waiting", "deferred"].includes(row.state) && command("resume"),
    Requeue: details.awaits_requeue && command("retry"),
    "In full": command("show"),
  };
  const given = Object.entries(pairs).filter(([, value]) => value);
  return element("dl", {}, given.flatMap(([name, value]) => [element("dt", {}, name), element("dd", {}, value)]));
}

function panel(title, ...content) {
  const close = element("button", { type: "button", "aria-label": "Close" }, "✕");
  close.addEventListener("click", () => dialog.close());
  return element("article", {}, element("header", {}, element("h2", { id: "task-title" }, title), close), ...content);
}

function taskPanel(row, details) {
  const { timeline, findings, description } = details;
  const idle = timeline.pauses.reduce((sum, pause) => sum + pause.seconds, 0);
  const cost = row.cost ? dollars(row.cost, row.unpriced) : row.unpriced && "cost unknown";
  const about = [`${row.kind} in ${row.repository}`, when(row.started), cost];
  const part = (title, aside, content) => [element("h3", {}, title, " ", quiet(aside)), content];
  return panel(
    row.title || row.id,
    element("p", { class: "about" }, badge(row.state), caveats(row), quiet(about.filter(Boolean).join(" · "))),
    facts(row, details),
    findings.length > 0 &&
      part(
        "Findings",
        details.more_findings ? `the first ${findings.length} of ${number(findings.length + details.more_findings)}` : "",
        element("ul", { class: "findings" }, findings.map(findingRow)),
      ),
    part(
      "Stages",
      duration(timeline.seconds) + (idle ? `, and ${duration(idle)} idle at the dashed line` : ""),
      element("ol", { class: "stages" }, details.stages.map((stage) => stageRow(stage, timeline))),
    ),
    description !== row.title && part("Description", "", element("pre", {}, description)),
  );
}

// As on the command line, the start of an id will do, with or without "task-".
function panelFor(given, details) {
  const start = `task-${given.trim().toLowerCase().replace(/^task-/, "")}`;
  const found = rowsById.has(start) ? [rowsById.get(start)] : rows.filter((row) => row.id.startsWith(start));
  const say = (text) => element("p", { class: "about quiet" }, text);
  if (found.length === 1) return taskPanel(found[0], details[found[0].id]);
  if (found.length) {
    const some = found.slice(0, PAGE_SIZE).map((row) => relatedTask(row.id));
    return panel(`${counted(found.length, "task")} begin with ${given}`, say("Choose one, or give more of the id."), some);
  }
  return panel(
    `There is no task ${given} on this page`,
    say("It may be newer than the page, older than the days that it covers, pruned, or in a record that was not pulled."),
  );
}

function showTask(given, details) {
  dialog.replaceChildren(panelFor(given, details));
  if (!dialog.open) dialog.showModal();
  dialog.querySelector("button").focus();
  dialog.scrollTop = 0;
}

function setUpPanel() {
  dialog.addEventListener("click", ({ target }) => {
    if (target === dialog) dialog.close();
  });
  dialog.addEventListener("close", () => {
    if (!dialog.open && addressed().get("task") === shown.task) amend({ task: null });
  });
}
