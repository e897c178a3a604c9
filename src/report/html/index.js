// A sweep: each variant's share of failing seeds, its distinct failures and its distributions.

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

/** @type {(row: any, isOpen: boolean) => HTMLElement} */
const caseView = (row, isOpen) => html("details", { open: isOpen },
  html("summary", {}, html("span", { class: "case" },
    html("b", { class: row.is_met ? "good" : "bad" }, row.is_met ? "met" : "NOT MET"), row.variant,
    html("div", { class: "share" }, html("div", { style: `width: ${(100 * row.failed) / row.seeds}%` })),
    html("span", { class: "dim" }, `${row.failed} of ${row.seeds} seeds fail`))),
  html("div", {}, row.dependences.map((text) => html("p", {}, html("b", {}, `It ${text}.`))),
    row.groups.map((group) => html("div", { class: "group" }, html("p", {}, html("b", {}, `${group.seeds} × `), group.text),
      group.timeline !== null && html("a", { href: `#${group.timeline}` }, `Timeline of seed ${group.seed}`), " ", html("code", { class: "dim" }, `${group.replay} --why`))),
    row.histograms.map(histogramView), !row.failed && !row.histograms.length && html("p", { class: "dim" }, "Every seed passed.")));

/** @type {(main: HTMLElement, cases: any[]) => void} */
const showIndex = (main, cases) => {
  const met = cases.filter((row) => row.is_met).length;
  const files = [...Map.groupBy(cases, (row) => row.path)].sort(([, a], [, b]) => a.every((row) => row.is_met) - b.every((row) => row.is_met));
  document.title = `churnsim: ${met} of ${cases.length} expectations met`;
  fill(main, {}, [html("h1", { class: met < cases.length ? "bad" : "" }, document.title),
    files.map(([path, rows]) => [html("h2", {}, rows[0].name, " ", html("code", { class: "dim" }, path)), rows.map((row) => caseView(row, !row.is_met || (row.failed > 0 && cases.length <= 30)))])]);
};

const DATA = JSON.parse(document.getElementById("data").textContent);
/** @type {() => void} */
const route = () => {
  const [main, run] = [document.querySelector("main"), DATA.timelines[DATA.cases ? location.hash.slice(1) : 0]];
  main.replaceChildren();
  document.onkeydown = window.onresize = null;
  if (run?.lanes) showTimeline(main, run, Boolean(DATA.cases));
  else showIndex(main, DATA.cases);
};
window.onhashchange = route;
route();
