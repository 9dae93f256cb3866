// The list of tasks: its filters, its order and its pages.

const PAGE_SIZE = 25;
const FACETS = {
  state: (row) => [row.state],
  pipeline: (row) => [row.pipeline],
  type: (row) => [row.type],
  backend: (row) => row.backends ?? [],
  kind: (row) => [row.kind],
  repository: (row) => [row.repository],
  figure: (row) => row.figures ?? [],
};

const form = byId("filters");
const hasSeveralRepositories = rows.some((row) => row.repository !== rows[0].repository);
let searchTexts;

function searchText(row, details) {
  const attempted = new Set(details.timeline.attempts.map((attempt) => attempt.stage));
  const agents = details.stages.filter((stage) => attempted.has(stage.id)).map((stage) => stage.agent);
  const findings = details.findings.flatMap((finding) => [finding.id, placeOf(finding), finding.message]);
  const commit = row.kind === "change" ? details.head : "";
  const about = [row.id, row.title, details.description, commit, details.branch, details.more_words];
  return [about, details.paths, agents, row.backends, findings].flat().join(" ").toLowerCase();
}

async function prepareSearch() {
  const details = await allDetails();
  searchTexts ??= new Map(rows.map((row) => [row, searchText(row, details[row.id])]));
}

function matching(view) {
  const words = (view.get("search") ?? "").toLowerCase().split(/\s+/).filter(Boolean);
  const chosen = Object.keys(FACETS).filter((name) => view.get(name));
  const found = rows
    .filter((row) => chosen.every((name) => FACETS[name](row).includes(view.get(name))))
    .filter((row) => words.every((word) => searchTexts.get(row).includes(word)));
  const key = view.get("sort");
  if (key && key !== "started") found.sort((one, other) => (other[key] ?? 0) - (one[key] ?? 0));
  return view.has("ascending") ? found.reverse() : found;
}

// A parent is counted apart, as in the overview, since its cost is that of its subtasks.
function summary(found) {
  if (!found.length) return "No task matches.";
  const [tasks, all] = [found, rows].map((some) => some.filter((row) => !row.subtasks));
  const cost = tasks.reduce((sum, row) => sum + row.cost, 0);
  const parents = found.length - tasks.length;
  let text = counted(all.length, "task");
  if (tasks.length < all.length) text = `${number(tasks.length)} of ${text}`;
  if (cost) text += ` · ${dollars(cost, tasks.some((row) => row.unpriced))}`;
  if (parents) text += ` · also ${counted(parents, "parent")}, whose subtasks count instead`;
  return text;
}

function listRow(row) {
  const cells = [
    badge(row.state),
    row.pipeline,
    row.findings ? badge(row.worst, number(row.findings)) : "–",
    duration(row.seconds),
    dollars(row.cost, row.unpriced),
    quiet(when(row.started)),
  ];
  const where = row.subtasks ? `parent in ${row.repository}` : hasSeveralRepositories && row.repository;
  const name = [element("code", {}, shortId(row.id)), taskLink(row.id, row.title || row.id), where && quiet(where), ...caveats(row)];
  const data = cells.map((cell) => element("td", cell === "–" ? { class: "none" } : {}, cell));
  return element("tr", {}, element("th", { scope: "row" }, name), data);
}

function showFilters(view) {
  for (const select of form.querySelectorAll("select")) {
    const values = new Set(rows.flatMap(FACETS[select.name]));
    const chosen = view.get(select.name);
    // A figure is chosen by its link, and an address may name a value that no task has. Either must be seen to be cleared.
    select.hidden = !chosen && (values.size < 2 || select.name === "figure");
    if (chosen) values.add(chosen);
    const label = (value) => (select.name === "state" ? stateName(value) : value);
    if (values.size !== select.length - 1 || ![...select.options].slice(1).every(({ value }) => values.has(value))) {
      select.replaceChildren(select.options[0], ...[...values].sort().map((value) => new Option(label(value), value)));
    }
  }
  for (const field of form.querySelectorAll("[name]")) field.value = view.get(field.name) ?? "";
}

function showList(view) {
  const found = matching(view);
  const pages = Math.max(1, Math.ceil(found.length / PAGE_SIZE));
  const page = Math.min(Math.max(parseInt(view.get("page")) || 1, 1), pages);
  showFilters(view);
  byId("matches").textContent = summary(found);
  byId("list").replaceChildren(...found.slice((page - 1) * PAGE_SIZE, page * PAGE_SIZE).map(listRow));
  byId("pager").hidden = pages === 1;
  byId("place").textContent = `Page ${number(page)} of ${number(pages)}`;
  Object.assign(byId("previous"), { disabled: page === 1, onclick: () => turnTo(page - 1) });
  Object.assign(byId("next"), { disabled: page === pages, onclick: () => turnTo(page + 1) });
  for (const button of document.querySelectorAll("[data-sort]")) {
    const order = view.has("ascending") ? "ascending" : "descending";
    button.parentElement.ariaSort = button.dataset.sort === (view.get("sort") ?? "started") ? order : null;
  }
}

async function turnTo(page) {
  await amend({ page, section: null });
  byId("tasks").scrollIntoView();
  byId("list").querySelector("a").focus({ preventScroll: true });
}

function setUpList() {
  const refilter = (changes) => amend({ ...changes, page: null, section: null });
  form.addEventListener("input", ({ target }) => refilter({ [target.name]: target.value }));
  form.addEventListener("submit", (event) => event.preventDefault());
  form.addEventListener("reset", () => refilter(Object.fromEntries([...addressed().keys()].map((name) => [name, null]))));
  for (const button of document.querySelectorAll("[data-sort]")) {
    const ascending = () => button.parentElement.ariaSort === "descending";
    button.addEventListener("click", () => refilter({ sort: button.dataset.sort, ascending: ascending() }));
  }
  byId("list").addEventListener("click", ({ target }) => {
    if (!target.closest("a")) target.closest("tr")?.querySelector("a").click();
  });
}
