// Draws the lanes that are on the screen, with one item for each few pixels at most.

const byId = (id) => document.getElementById(id);

// Text enters the page here and nowhere else, and only as text.
function element(tag, className, ...children) {
  const node = document.createElement(tag);
  if (className) node.className = className;
  node.append(...children);
  return node;
}

function cellWords(cell) {
  const { status = "no answer", error_code: code } = cell.result ?? {};
  return (cell.step ? `${cell.step} · ` : "") + (code ?? status);
}

class Lanes {
  static SLOT = 4;
  static LETTER = 6.5;

  constructor(model, choose) {
    this.model = model;
    this.choose = choose;
    this.drawn = [];
    byId("lanes").replaceChildren();
    for (const lane of model.lanes) {
      const label = element("div", "label",
        element("b", "", lane.first ? lane.name : ""), element("span", "", lane.actor));
      label.title = lane.name;
      lane.track = element("div", "track");
      lane.node = element("div", "lane", label, lane.track);
      lane.node.classList.toggle("first", Boolean(lane.first));
      lane.node.classList.toggle("heading", Boolean(lane.heading));
      lane.node.classList.toggle("session", lane.actor === "session");
      byId("lanes").append(lane.node);
    }
  }

  draw(scale, chosen) {
    Object.assign(this, { scale, chosen, width: byId("ticks").clientWidth });
    const view = byId("chart").getBoundingClientRect();
    const visible = this.model.lanes.filter((lane) => {
      const { top, bottom } = lane.node.getBoundingClientRect();
      return bottom > view.top - 100 && top < view.bottom + 100;
    });
    for (const lane of this.drawn) lane.track.replaceChildren();
    const shades = this.thinned(this.model.shades);
    for (const lane of visible) this.drawLane(lane, shades);
    this.drawn = visible;
    const ticks = scale.ticks(Math.max(2, Math.floor(this.width / 90)));
    byId("ticks").replaceChildren(...ticks.map(({ time, digits }) =>
      this.at(element("span", "tick", formatTime(time, digits)), this.x(time))));
  }

  x(time) { return this.scale.across(time) * this.width; }

  at(node, left, width) {
    node.style.left = `${left}px`;
    if (width !== undefined) node.style.width = `${width}px`;
    return node;
  }

  // Of items that begin and end in the same slots, only the most important is drawn.
  thinned(items) {
    const slots = new Map();
    const weight = (item) => (item === this.chosen ? Infinity : WEIGHTS.indexOf(item.kind));
    for (const item of items) {
      const left = Math.max(this.x(item.from), -10);
      const right = Math.min(this.x(item.to), this.width + 10);
      if (right < left) continue;
      const slot = `${Math.floor(left / Lanes.SLOT)} ${Math.floor((right - left) / Lanes.SLOT)}`;
      if (!slots.has(slot) || weight(item) > weight(slots.get(slot).item)) {
        slots.set(slot, { item, left, width: right - left });
      }
    }
    return [...slots.values()].sort((one, other) => weight(one.item) - weight(other.item));
  }

  button(item, className, words, text = "") {
    const node = element("button", className, text);
    node.title = words;
    node.setAttribute("aria-label", words);
    node.classList.toggle("chosen", item === this.chosen);
    node.onclick = () => this.choose(item);
    return node;
  }

  drawLane(lane, shades) {
    const { track } = lane;
    for (const { item, left, width } of [...shades, ...this.thinned(lane.bars)]) {
      if (item.cell) {
        const words = cellWords(item.cell);
        const text = [words, String(item.cell.step ?? "")]
          .find((one) => one.length * Lanes.LETTER + 6 < width);
        track.append(
          this.at(this.button(item, `cell ${item.kind}`, words, text), left, Math.max(width, 4)));
      } else {
        track.append(this.at(element("div", item.kind), left, width));
      }
    }
    if (this.chosen?.event) track.append(this.at(element("div", "cursor"), this.x(this.chosen.from)));
    const marks = this.thinned(lane.marks).sort((one, other) => one.left - other.left);
    marks.forEach(({ item, left }, index) => {
      const words = wordsOf(item.event);
      track.append(this.at(this.button(item, `mark ${item.kind}`, words), left));
      const room = (marks[index + 1]?.left ?? this.width) - left;
      if (lane === this.model.faults && words.length * Lanes.LETTER + 14 < room) {
        track.append(this.at(element("span", "caption", words), left));
      }
    });
  }
}
