// The parts of the page that are words: the heading, the verdict, the legend and the details.

const LISTED = 200;

const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function showHeading(model) {
  const { run } = model;
  document.title = `${run.title} · Holdfast timeline`;
  byId("title").replaceChildren(run.title);
  const losses = [...model.cells.values()].filter((cell) => cell.result?.state_lost).length;
  byId("summary").replaceChildren([
    run.wall_time && new Date(run.wall_time * 1000).toISOString().replace(/T(.{8}).*/, " $1 UTC"),
    formatTime(model.end),
    counted(model.cells.size, "cell") + (losses ? `, ${losses} with state lost` : ""),
    counted(model.hosts.size, "host"),
    counted(run.events.length, "event"),
    run.damaged_lines && `${counted(run.damaged_lines, "damaged line")} left out`,
  ].filter(Boolean).join(" · "));
}

// The first few of `items`, each as a node, and a word on the rest.
function listed(items, nodeOf) {
  const rest = items.length - LISTED;
  return items.slice(0, LISTED).map(nodeOf)
    .concat(rest > 0 ? [element("p", "hint", `and ${rest} more`)] : []);
}

// A broken promise matters more than a broken expectation.
function brokenMarks(model) {
  const expected = (mark) => Number(mark.event.promise === "expect");
  return model.marksOf("broken").sort((one, other) => expected(one) - expected(other));
}

function showVerdict(model, reveal) {
  const broken = brokenMarks(model);
  const skipped = model.marksOf("skipped").length;
  const verdict = byId("verdict");
  verdict.classList.toggle("has-broken", broken.length > 0);
  verdict.replaceChildren(...listed(broken, (mark) => {
    const line = element("button", "", element("b", "", wordsOf(mark.event)), mark.event.what ?? "");
    line.onclick = () => reveal(mark);
    return line;
  }));
  if (skipped > 0) {
    verdict.append(element("p", "", `${counted(skipped, "fault")} skipped: not possible on this target.`));
  } else if (broken.length === 0 && model.run.judged) {
    verdict.append("All nine promises held.");
  }
}

function showLegend() {
  const entries = (names, shape) => [...names].map(([kind, words]) =>
    element("li", "", element("i", `${shape} ${kind}`), words));
  byId("legend").replaceChildren(...entries(OUTCOMES, "swatch"), ...entries(MARKS, "mark"));
}

function eventRow(mark, reveal, withOwner) {
  const { event } = mark;
  const words = wordsOf(event) + (withOwner && event.owner ? ` · ${event.owner}` : "");
  const row = element("button", "row", element("time", "", formatTime(event.t)),
    element("i", `mark ${mark.kind}`), element("span", "", words));
  row.onclick = () => reveal(mark);
  return row;
}

function showIncidents(model, reveal) {
  const marks = model.marksOf("fault", "skipped", "trouble", "loss", "broken")
    .filter((mark) => mark.event.actor !== "machine");
  byId("incidents").replaceChildren(...(marks.length === 0 ? [] : [
    element("h2", "", "Faults and losses"), ...listed(marks, (mark) => eventRow(mark, reveal, true)),
  ]));
}

function factList(facts) {
  return element("dl", "", ...Object.entries(facts)
    .filter(([key, value]) => value !== undefined && !["t", "event"].includes(key))
    .flatMap(([key, value]) => [element("dt", "", key), element("dd", "", String(value))]));
}

function cellDetails(model, { cell, from, to }, reveal) {
  const { request = cell.events[0], result = {} } = cell;
  const flags = ["reused", "state_reset", "state_lost", "ended"].filter((flag) => result[flag]);
  const story = model.run.story[cell.step - 1];
  const marks = cell.events.map((event) => model.marks.get(event)).filter(Boolean);
  return [
    element("h2", "", `${cell.step ? `Step ${cell.step}: cell` : "Cell"} of ${request.owner}`),
    story ? element("pre", "", story.replace(/^\s*\S+ s\s*\d+\s+/, "")) : "",
    factList({
      status: result.status ?? "no answer", error_code: result.error_code, ran: result.ran,
      kernel: [result.mode, ...flags].join(", ") || undefined, cause: result.cause,
      tool_calls: result.tool_calls || undefined, took: formatTime(to - from, 4), cell: cell.id,
    }),
    ...listed(marks, (mark) => eventRow(mark, reveal, false)),
  ];
}

function eventDetails(model, { event }, reveal) {
  const bar = model.cells.get(event.cell)?.bar;
  const link = bar ? element("button", "row", "Show its cell") : "";
  if (bar) link.onclick = () => reveal(bar);
  return [element("h2", "", wordsOf(event)), factList({ time: formatTime(event.t, 6), ...event }), link];
}

function showDetails(model, item, reveal) {
  const hint = "Click a cell or a mark for its details. Drag to move; zoom with + and −, " +
    "a double click, or Ctrl and the wheel.";
  byId("details").replaceChildren(...(item
    ? (item.cell ? cellDetails : eventDetails)(model, item, reveal)
    : [element("p", "hint", hint)]));
}
