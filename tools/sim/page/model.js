// Turns a run's events into lanes of items. Names from the file are keys of Maps only.

const OUTCOMES = new Map([
  ["success", "success"], ["exception", "exception"], ["timeout", "timeout"],
  ["interrupted", "interrupted"], ["failed", "died or not run"], ["unanswered", "no answer"],
]);
const MARKS = new Map([
  ["fault", "fault"], ["trouble", "trouble"], ["loss", "loss"], ["broken", "broken"],
]);
const TROUBLE = new Set([
  "link_broken", "link_stalled", "link_given_up", "call_overdue", "frame_rejected", "frame_damaged",
  "command_unanswered", "kernel_stillborn", "record_damaged", "fell_back", "tool_refused",
  "cell_orphaned", "eviction_ordered", "verb_unsupported", "session_failed", "record_was_behind",
]);
const MARK_OF_EVENT = new Map([
  ["promise_broken", "broken"], ["fault_struck", "fault"], ["fault_skipped", "skipped"],
]);
const OWNER_ACTORS = ["session", "kernel", "poller", "machine"];
// Where items overlap, the one that comes later here is drawn.
const WEIGHTS = [
  "plain", "success", "exception", "unanswered", "interrupted", "timeout", "failed", "trouble",
  "skipped", "fault", "loss", "broken",
];

function entryOf(map, key, make) {
  if (!map.has(key)) map.set(key, make());
  return map.get(key);
}

function outcomeOf(result) {
  if (!result) return "unanswered";
  if (result.status === "error") return result.error_code === "exception" ? "exception" : "failed";
  return OUTCOMES.has(result.status) ? result.status : "unanswered";
}

function markOf(event) {
  const ending = event.event === "kernel_lost" || event.event === "kernel_ended";
  if (ending && event.cause !== "closed") return "loss";
  return MARK_OF_EVENT.get(event.event) ?? (TROUBLE.has(event.event) ? "trouble" : "plain");
}

function wordsOf(event) {
  if (event.fault) return event.fault + (event.event === "fault_skipped" ? " (skipped)" : "");
  if (event.promise === "expect") return "an expectation broke";
  if (event.promise) return `${event.promise} broke`;
  if (event.force === true) return "interrupt received (force)";
  return event.event.replaceAll("_", " ") + (event.cause ? ` (${event.cause})` : "");
}

const newLane = (name, actor) => ({ name, actor, bars: [], marks: [] });

class Model {
  constructor(run) {
    this.run = run;
    this.end = run.events.at(-1).t;
    this.cells = new Map();
    this.hosts = new Map();
    this.machines = new Map();
    this.faults = newLane("faults", "");
    this.marks = new Map();
    this.shades = [];
    this.healedAt = run.events.find((event) => event.event === "healing_began")?.t ?? Infinity;
    // An event names its machine only through its cell, or its owner's latest call.
    this.latestOf = new Map();
    this.openSpans = new Map();
    for (const event of run.events) this.gather(event);
    for (const event of run.events) this.place(event);
    for (const cell of this.cells.values()) this.addCell(cell);
    this.lanes = this.orderedLanes();
  }

  gather(event) {
    if (event.host) {
      const number = this.hosts.size + 1;
      entryOf(this.hosts, event.host, () => ({ number, from: event.t, marks: [] })).to = event.t;
    }
    if (!event.cell) return;
    const cell = entryOf(this.cells, event.cell, () => ({ id: event.cell, events: [] }));
    cell.events.push(event);
    if (event.event === "cell_received") cell.request = event;
    if (event.event === "cell_settled") cell.result ??= event;
    if (event.event === "turn_began") cell.turn = event.t;
    if (event.event === "step_began") cell.step = event.step;
  }

  machine(label) {
    return entryOf(this.machines, label,
      () => ({ lane: newLane(this.machineName(String(label)), "backend"), owners: new Map() }));
  }

  // A label is a kind and a digest. Only a replay knows the address behind it.
  machineName(label) {
    if (Object.hasOwn(this.run.addresses, label)) return this.run.addresses[label];
    const kind = /^(\w+)-[0-9a-f]{6}$/.exec(label)?.[1];
    if (!kind) return label;
    const earlier = [...this.machines.keys()].filter((other) => `${other}`.startsWith(`${kind}-`));
    return `${kind} machine ${earlier.length + 1}`;
  }

  ownerLane(event, actor) {
    const request = this.cells.get(event.cell)?.request ?? this.latestOf.get(event.owner);
    if (request) this.latestOf.set(event.owner, request);
    const { owners } = this.machine(request?.backend ?? "machine");
    const lanes = entryOf(owners, `${request?.child ?? false} ${event.owner}`, () => new Map());
    return entryOf(lanes, actor, () => newLane(event.owner ?? "", actor));
  }

  laneOf(event) {
    if (event.actor === "fault") return this.faults;
    if (event.actor === "scenario") {
      return event.owner ? this.ownerLane(event, "session") : this.faults;
    }
    if (event.actor === "backend") return this.machine(event.backend ?? "machine").lane;
    if (event.actor === "host" && event.host) return this.hosts.get(event.host);
    return event.owner ? this.ownerLane(event, event.actor) : this.faults;
  }

  place(event) {
    if (["cell_received", "operation_received"].includes(event.event)) {
      this.latestOf.set(event.owner, event);
    }
    if (event.event === "step_began" || event.event === "simulation_began") return;
    const lane = this.laneOf(event);
    const mark = { kind: markOf(event), from: event.t, to: event.t, event, lane };
    this.marks.set(event, mark);
    // A cell's bar already shows these two.
    if (event.event !== "turn_began" && event.event !== "cell_settled") lane.marks.push(mark);
    if (mark.kind === "fault" && event.for > 0) {
      const to = Math.min(event.t + event.for, this.healedAt, this.end);
      this.shades.push({ kind: "shade", from: event.t, to });
    }
    if (event.event === "healing_began") {
      this.shades.push({ kind: "shade healing", from: event.t, to: this.end });
    }
    if (lane.bars) this.followSpans(event, lane);
  }

  followSpans(event, lane) {
    const open = entryOf(this.openSpans, lane, () => []);
    const kind = event.event === "link_broken" ? "outage" : "life";
    if (["kernel_spawned", "throwaway_spawned", "link_broken"].includes(event.event)) {
      if (kind === "outage" && open.length > 0) return;
      const cell = kind === "outage" ? this.cells.get(event.cell) : undefined;
      open.push({ kind, from: event.t, to: cell?.result?.t ?? this.end });
      lane.bars.push(open.at(-1));
    } else if (["kernel_ended", "link_restored", "link_given_up", "kernel_gone", "call_overdue"]
      .includes(event.event) && open.length > 0) {
      const span = open.shift();
      span.to = Math.min(span.to, event.t);
    }
  }

  addCell(cell) {
    const first = cell.request ?? cell.events[0];
    const lane = this.ownerLane(first, "session");
    const to = cell.result?.t ?? this.hosts.get(first.host)?.to ?? this.end;
    const from = Math.min(cell.turn ?? (cell.request ? to : first.t), to);
    cell.bar = { kind: outcomeOf(cell.result), from, to, cell, lane };
    lane.bars.push({ kind: "queued", from: first.t, to: from }, cell.bar);
  }

  // Hosts that follow one another share a lane: each `holdfast exec` is one.
  hostLanes() {
    const lanes = [];
    for (const host of this.hosts.values()) {
      let lane = lanes.find((other) => other.bars.at(-1).to <= host.from);
      if (lane) {
        lane.name = "hosts";
      } else {
        lane = newLane(this.hosts.size === 1 ? "host" : `host ${host.number}`, "");
        lanes.push(lane);
      }
      lane.bars.push({ kind: "life", from: host.from, to: host.to });
      for (const mark of host.marks) lane.marks.push(Object.assign(mark, { lane }));
    }
    return lanes;
  }

  orderedLanes() {
    const lanes = [this.faults].filter((lane) => lane.marks.length > 0).concat(this.hostLanes());
    for (const lane of lanes) lane.first = true;
    for (const { lane, owners } of this.machines.values()) {
      lanes.push(Object.assign(lane, { first: true, heading: true }));
      for (const actors of owners.values()) {
        const own = [...actors.values()].sort(
          (one, other) => OWNER_ACTORS.indexOf(one.actor) - OWNER_ACTORS.indexOf(other.actor));
        own[0].first = true;
        lanes.push(...own);
      }
    }
    return lanes;
  }

  marksOf(...kinds) {
    return [...this.marks.values()].filter((mark) => kinds.includes(mark.kind));
  }
}
