// A sweep: each variant's verdict, its impact, its distinct failures and its distributions.

const MARK_CLASSES = { ok: "good", FAIL: "bad", open: "open", skip: "open" };
/** With more variants than this, only those that fail are unfolded. */
const FEW_CASES = 30;

/** @type {(histogram: {label: string, low: number, high: number, bins: number[][]}) => HTMLElement} */
const histogramView = ({ label, low, high, bins }) => {
  const tallest = Math.max(...bins.map(([count]) => count));
  const bar = (index, count, fill) => svg("rect", { x: index * 14, y: 60 - (60 * count) / tallest, width: 13, height: (60 * count) / tallest, fill }, svg("title", {}, count));
  const hasFailures = bins.some(([, failed]) => failed);
  return html("figure", {}, html("figcaption", {}, label, hasFailures && html("span", { class: "bad" }, " (failing seeds in red)")),
    svg("svg", { width: 280, height: 76, role: "img", "aria-label": label },
      bins.map(([count, failed], index) => [bar(index, count, "var(--dim)"), bar(index, failed, "var(--bad)")]),
      svg("text", { x: 0, y: 73, class: "dim" }, clock(low)), svg("text", { x: 280, y: 73, "text-anchor": "end", class: "dim" }, clock(high))));
};

/** @type {(figures: Record<string, {median: number, worst: number, worst_seed: number}>) => HTMLElement} */
const figuresView = (figures) => {
  const row = (tag, cells) => html("tr", {}, cells.map((cell) => html(tag, {}, cell)));
  const cells = ([name, { median, worst, worst_seed }]) => [name, ...[median, worst].map(name.endsWith("outage") ? clock : String), String(worst_seed)];
  return html("table", { class: "figures" }, row("th", ["impact", "median", "worst", "seed"]), Object.entries(figures).map((figure) => row("td", cells(figure))));
};

/** @type {(group: any) => HTMLElement} */
const groupView = (group) => html("div", { class: "group" },
  html("p", {}, html("b", { class: group.is_unwanted ? "bad" : "" }, `${group.seeds} × `), group.text, !group.is_unwanted && html("span", { class: "dim" }, " (which `expect` allows)")),
  group.timeline === null ? html("code", { class: "dim" }, `${group.replay} --html run.html`) : html("a", { href: `#t=${group.timeline}` }, `Timeline of seed ${group.seed}`));

/** @type {(row: any, isOpen: boolean) => HTMLElement} */
const caseView = ({ title, verdict, figures, groups, histograms }, isOpen) => html("details", { open: isOpen },
  html("summary", {}, html("b", { class: `mark ${MARK_CLASSES[verdict.mark]}` }, verdict.mark), " ", title,
    !verdict.why && verdict.mark !== "skip" && html("span", { class: "dim" }, `; ${verdict.impact}`)),
  html("div", {},
    [verdict.cause, verdict.why && verdict.impact, ...verdict.others, ...verdict.insights].map((line) => line && html("p", {}, line)),
    [verdict.why, verdict.fix].map((command) => command && html("p", {}, html("code", { class: "dim" }, command))),
    groups.map(groupView), html("div", { class: "charts" }, figures && figuresView(figures), histograms.map(histogramView))));

/** @type {(main: HTMLElement, sweep: any) => void} */
const showIndex = (main, { score, files }) => {
  const fails = (row) => row.verdict.mark === "FAIL";
  const isFew = files.flatMap((file) => file.cases).length <= FEW_CASES;
  const fileView = ({ heading, cases }) => [html("h2", {}, heading.name, " ", html("code", { class: "dim" }, heading.path)),
    provenanceView(heading), cases.map((row) => caseView(row, fails(row) || (isFew && row.groups.length > 0)))];
  const failing = files.filter((file) => file.cases.some(fails));
  document.title = `churnsim: ${score}`;
  fill(main, {}, [html("h1", { class: failing.length ? "bad" : "" }, score), [...failing, ...files.filter((file) => !failing.includes(file))].map(fileView)]);
};

const DATA = JSON.parse(document.getElementById("data").textContent);
/** @type {() => void} */
const route = () => {
  const main = document.querySelector("main");
  const address = new URLSearchParams(location.hash.slice(1));
  const run = DATA.timelines[DATA.sweep ? address.get("t") : 0];
  main.replaceChildren();
  document.onkeydown = window.onresize = null;
  if (run?.lanes) showTimeline(main, run, address);
  else showIndex(main, DATA.sweep);
};
window.onhashchange = route;
route();
